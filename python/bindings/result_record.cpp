#include "result_record.hpp"

#include <nanobind/stl/variant.h>

#include <limits>

#include "platform/choice.hpp"
#include "result/row_factors.hpp"

namespace ringfold::python {
namespace {

NumpyArray integers(const std::vector<std::int64_t>& values) {
  return numpy_array(values, PixelType::int64, {values.size()});
}

template <class T>
T item(const nb::dict& fields, const std::string& name, T fallback = {}) {
  const bool is_there = fields.contains(name.c_str()) && !fields[name.c_str()].is_none();
  return is_there ? nb::cast<T>(fields[name.c_str()]) : std::move(fallback);
}

template <class T>
std::vector<T> numbers(const nb::dict& fields, const std::string& name) {
  const auto array = item<Numbers<T>>(fields, name);
  return array.is_valid() ? vector_of(array) : std::vector<T>();
}

Axis axis_of(const nb::dict& fields, const std::string& name, const char* unit) {
  return {choose(kUnits, item<std::string>(fields, unit), "the unit"),
          numbers<double>(fields, name + "_edges"), numbers<double>(fields, name)};
}

OutputDescription output_of(const nb::dict& fields) {
  OutputDescription output;
  output.name = item<std::string>(fields, "name");
  if (!fields["azimuthal"].is_none())
    output.axes.push_back(axis_of(fields, "azimuthal", "unit_azim"));
  output.axes.push_back(axis_of(fields, "radial", "unit"));
  output.norm = numbers<double>(fields, "norm");
  output.has_errors = !fields["sigma"].is_none();
  output.empty = item<float>(fields, "empty");
  output.parameters = item<Fields>(fields, "parameters");
  output.excess_path = numbers<double>(fields, "excess_path");
  output.background.sigma = numbers<double>(fields, "background_errors");
  return output;
}

ScanRecord scan_of(const nb::dict& fields) {
  ScanRecord scan{
      item<std::vector<std::size_t>>(fields, "shape"), item<bool>(fields, "zigzag"), {}, {}};
  scan.places = numbers<std::int64_t>(fields, "places");
  const auto counters = item<nb::dict>(fields, "counters");
  for (const auto [key, values] : counters) {
    const auto name = nb::cast<std::string>(key);
    scan.copied.push_back({name, item<std::string>(item<nb::dict>(fields, "_counter_units"), name),
                           vector_of(nb::cast<Numbers<double>>(values))});
  }
  for (const FactorRule& rule : kFactorRules) {
    if (const std::string name(rule.name); fields.contains(name.c_str()))
      scan.*rule.counter = {name, "", numbers<double>(fields, name)};
  }
  return scan;
}

}  // namespace

nb::dict shared_record(const ResultDescription& description) {
  nb::dict record;
  record["rows"] = description.rows;
  record["wavelength_angstrom"] = description.wavelength_angstrom;
  Fields provenance = description.provenance;
  std::erase_if(provenance,
                [](const auto& field) { return field.first.starts_with("input_files"); });
  record["provenance"] = provenance;
  const ScanRecord& scan = description.scan;
  record["shape"] = scan.shape;
  record["zigzag"] = scan.zigzag;
  record["places"] = integers(scan.places);
  for (const FactorRule& rule : kFactorRules) {
    if (const auto& counter = scan.*rule.counter)
      record[std::string(rule.name).c_str()] = numpy_array(counter->values);
  }
  if (description.origins.empty()) {
    if (const hdf5::Value* names = field_named(description.provenance, "input_files"))
      record["input_files"] = *names;
    return record;
  }
  const RowOrigins& origins = description.origins.front();
  record["files"] = origins.files;
  record["datasets"] = origins.datasets;
  record["file"] = integers(origins.file);
  record["frame"] = integers(origins.frame);
  return record;
}

nb::dict own_record(const OutputDescription& output) {
  nb::dict record;
  record["name"] = output.name;
  record["norm"] = numpy_array(output.norm);
  record["parameters"] = output.parameters;
  record["splits_pixels"] = output.splits_pixels;
  record["excess_path"] = numpy_array(output.excess_path);
  record["background_errors"] = numpy_array(output.background.sigma);
  return record;
}

void take_provenance(const nb::dict& record, ResultDescription& description) {
  description.wavelength_angstrom =
      item(record, "wavelength_angstrom", std::numeric_limits<double>::quiet_NaN());
  description.provenance = item<Fields>(record, "provenance");
}

ExportedResult result_of(const std::string& name, const nb::dict& fields) {
  ExportedResult result{name, {}, {}, {}};
  for (const std::uint8_t status : numbers<std::uint8_t>(fields, "frame_status"))
    result.status.push_back(static_cast<FrameStatus>(status));
  ResultDescription& description = result.description;
  description.rows = result.status.size();
  take_provenance(fields, description);
  description.outputs = {output_of(fields)};
  description.scan = scan_of(fields);
  if (fields.contains("files")) {
    description.origins = {{item<std::vector<std::string>>(fields, "files"),
                            item<std::vector<std::string>>(fields, "datasets"),
                            numbers<std::int64_t>(fields, "file"),
                            numbers<std::int64_t>(fields, "frame")}};
  }
  result.read_row = [intensity = item<Numbers<float>>(fields, "intensity"),
                     sigma = item<Numbers<float>>(fields, "sigma")](const OutputDescription& output,
                                                                    bool errors, std::size_t row) {
    const float* first = (errors ? sigma : intensity).data() + row * output.bins();
    return std::vector<double>(first, first + output.bins());
  };
  return result;
}

}  // namespace ringfold::python
