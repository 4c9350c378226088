// A stored result as the fields of Python's Result, so that reading one needs no h5py.
#include "binding.hpp"
#include "export/axis_conversion.hpp"
#include "export/export.hpp"
#include "hdf5/rehearsal.hpp"
#include "platform/choice.hpp"
#include "result/own_files.hpp"
#include "result/products/patterns.hpp"
#include "result/products/scan_map.hpp"
#include "result/products/stack_statistics.hpp"
#include "result_record.hpp"

namespace ringfold::python {
namespace {

struct LoadedOutput {
  LoadedPatterns rows;
  std::optional<LoadedMap> map;
  /// Only a reordered map has rows of its own.
  std::optional<LoadedPatterns> map_rows;
};

struct LoadedResult {
  ResultDescription description;
  std::string first_output;
  std::vector<LoadedOutput> outputs;
  std::map<std::string, LoadedArray> stack_images;
};

LoadedResult load_result(const std::string& path) {
  const ResultReader stored(path);
  LoadedResult loaded{stored.describe_with_record(), stored.first_output(), {}, {}};
  if (!stored.is_named_partial()) stored.check_finished();
  const ResultDescription& description = loaded.description;
  for (const OutputDescription& output : description.outputs) {
    LoadedOutput& own = loaded.outputs.emplace_back();
    own.rows = load_patterns(stored, description, output);
    if (!description.scan.has_map() || own.rows.status.size() < description.rows) continue;
    own.map = load_scan_map(stored, output, description.scan);
    if (description.scan.has_reordered_map())
      own.map_rows = load_patterns(stored, description, output, true);
  }
  loaded.stack_images = load_stack_images(stored, description);
  return loaded;
}

NumpyArray as_numpy(const LoadedArray& array) {
  return numpy_array(array.data, array.type, array.lengths, array.owner);
}

nb::dict row_fields(const LoadedPatterns& rows, const OutputDescription& output) {
  std::vector<std::size_t> lengths = rows.intensity.lengths;
  lengths.resize(lengths.size() - output.axes.size());
  nb::dict fields;
  fields["frame_status"] = numpy_array(rows.status, PixelType::uint8, lengths);
  fields["intensity"] = as_numpy(rows.intensity);
  fields["sigma"] = rows.errors ? nb::object(as_numpy(*rows.errors)) : nb::none();
  return fields;
}

void add_axis(const Axis& axis, const std::string& name, const char* unit_name, nb::dict& fields) {
  fields[name.c_str()] = numpy_array(axis.centres);
  fields[(name + "_edges").c_str()] = numpy_array(axis.edges);
  fields[unit_name] = std::string(axis.unit.name);
}

nb::dict map_fields(const LoadedOutput& own, const LoadedMap& map, const OutputDescription& output,
                    const ScanRecord& scan) {
  nb::dict fields = own.map_rows ? row_fields(*own.map_rows, output) : nb::dict();
  nb::dict counters;
  for (std::size_t i = 0; i < scan.copied.size(); ++i)
    counters[nb::cast(scan.copied[i].name)] = as_numpy(map.counters[i]);
  fields["counters"] = counters;
  fields["shape"] = scan.shape;
  fields["axes"] = map.axes;
  return fields;
}

/// Returns each output's fields by its name, and the name of the first.
std::pair<Facts, std::string> read_result(const std::string& path) {
  const LoadedResult loaded = in_hdf5_turn([&] {
    hdf5::rehearse([&] { load_result(path); });
    return load_result(path);
  });
  const ScanRecord& scan = loaded.description.scan;
  nb::dict stack_stats;
  for (const auto& [name, image] : loaded.stack_images) stack_stats[name.c_str()] = as_numpy(image);
  const nb::dict shared = shared_record(loaded.description);
  nb::dict outputs;
  for (std::size_t i = 0; i < loaded.outputs.size(); ++i) {
    const OutputDescription& output = loaded.description.outputs[i];
    const LoadedOutput& own = loaded.outputs[i];
    nb::dict fields = row_fields(own.rows, output);
    add_axis(output.axes.back(), "radial", "unit", fields);
    if (output.axes.size() == 2) add_axis(output.axes.front(), "azimuthal", "unit_azim", fields);
    nb::dict counters;
    nb::dict units;
    for (const Counter& counter : scan.copied) {
      counters[nb::cast(counter.name)] =
          numpy_array(counter.values, PixelType::float64, {own.rows.status.size()});
      units[nb::cast(counter.name)] = counter.units;
    }
    fields["empty"] = double{output.empty};
    fields["counters"] = counters;
    fields["_counter_units"] = units;
    fields["stack_stats"] = stack_stats;
    nb::dict record = own_record(output);
    record.update(shared);
    fields["_record"] = record;
    if (const auto& [lags, values] = output.correlation; lags > 0)
      fields["correlation"] = numpy_array(values, PixelType::float64, {output.bins(), lags});
    fields["map"] = own.map ? nb::object(map_fields(own, *own.map, output, scan)) : nb::none();
    outputs[nb::cast(output.name)] = fields;
  }
  return {outputs, loaded.first_output};
}

using Texts = std::vector<std::string>;
using OptionalText = std::optional<std::string>;

/// Returns the files, the warnings, and what is to be said of lost rows.
std::tuple<Texts, Texts, Texts> export_fields(const std::string& name, const Facts& fields,
                                              const std::string& output, const OptionalText& format,
                                              const OptionalText& unit, const OptionalText& frames,
                                              bool mean, bool overwrite) {
  const ExportOptions options{name, format, output, unit, frames, {}, mean, overwrite, {}};
  check_export_options(options);
  const ExportedResult result = result_of(name, fields);
  ExportReport report = in_hdf5_turn([&] { return export_result(result, options); });
  return {std::move(report.files), std::move(report.warnings), std::move(report.faults)};
}

/// Returns where lattice planes scatter on an axis, or nothing if the record does not tell.
std::optional<NumpyArray> place_spacings(const Numbers<double>& spacings_angstrom,
                                         const std::string& unit, const Facts& record) {
  ExportedResult result;
  take_provenance(record, result.description);
  const OutputDescription output{
      "", {{choose(kUnits, "d_A", ""), {}, vector_of(spacings_angstrom)}}, {}};
  try {
    return numpy_array(
        in_hdf5_turn([&] { return convert_axis({result, output}, choose(kUnits, unit, "")); }));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void bind_result_file(nb::module_& module) {
  module.def("read_result", read_result);
  module.def("is_result_file", is_result_file);
  module.def("place_spacings", place_spacings);
  module.def("export_result", export_fields, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace ringfold::python
