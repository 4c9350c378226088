#include "result/nxazint.hpp"

#include <fmt/chrono.h>

#include <ctime>

#include "result/product.hpp"
#include "ringfold/version.hpp"

namespace ringfold {
namespace {

using hdf5::Node;

/// NXazint requires these fields, and a PONI file gives only the wavelength.
void write_instrument(const Node& entry, double wavelength_angstrom) {
  constexpr double kKevAngstrom = 12.398419843320026;
  const Node instrument = entry.group("instrument", "NXinstrument");
  instrument.field("name", "unknown");
  const Node monochromator = instrument.group("monochromator", "NXmonochromator");
  monochromator.field("wavelength", wavelength_angstrom).attribute("units", "angstrom");
  monochromator.field("energy", kKevAngstrom / wavelength_angstrom).attribute("units", "keV");
  const Node source = instrument.group("source", "NXsource");
  source.field("name", "unknown");
  // NeXus marks in this way a value that is not among those that it lists.
  source.field("type", "unknown").attribute("custom", true);
  source.field("probe", "x-ray");
}

Node write_reduction(const Node& entry) {
  Node reduction = entry.group("reduction", "NXprocess");
  reduction.field("program", "ringfold");
  reduction.field("version", std::string(version()));
  reduction.field("date", fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(std::time(nullptr))));
  reduction.field("reference", "ringfold, with the geometry and conventions of pyFAI 2026.9.0");
  return reduction;
}

void write_fields(const Node& group, const Fields& fields) {
  for (const auto& [name, value] : fields) group.field(name.c_str(), value);
}

/// The definitions know only q and 2theta, and an azimuth beside them. A reader that goes by them
/// would take any other axis for one of those.
bool has_nxazint_axes(const OutputDescription& output) {
  const std::string_view radial = output.axes.back().unit.long_name;
  return (radial == "q" || radial == "2theta") &&
         (output.axes.size() == 1 || output.axes.front().unit.kind == UnitKind::azimuth);
}

/// Writes all that NXazint asks of an entry or a subentry, apart from the Products.
void write_output(const Node& entry, const Node& reduction, const OutputDescription& output,
                  const ResultDescription& description) {
  entry.attribute("default", "data");
  if (has_nxazint_axes(output))
    entry.field("definition", output.axes.size() == 2 ? "NXazint2d" : "NXazint1d");
  entry.field("solid_angle_applied", description.solid_angle_applied);
  entry.field("polarization_applied", description.polarization_applied);
  entry.field("normalization_applied", true);
  entry.field("monitor_applied", description.scan.monitor.has_value());
  write_instrument(entry, description.wavelength_angstrom);
  write_fields(reduction.group("input", "NXparameters"), output.parameters);
}

/// A part holds all that merging needs, so that merging takes neither the inputs nor a plan.
void write_part_facts(const Node& entry, const PartFacts& facts,
                      const std::vector<OutputDescription>& outputs) {
  const Node group = entry.group("shard", "NXcollection");
  group.field("index", static_cast<std::int64_t>(facts.shard.index));
  group.field("count", static_cast<std::int64_t>(facts.shard.count));
  group.field("whole_rows", static_cast<std::int64_t>(facts.whole_rows));
  group.field("first_row", static_cast<std::int64_t>(facts.first_row()));
  group.field("scan_shape",
              std::vector<std::int64_t>(facts.scan_shape.begin(), facts.scan_shape.end()));
  group.field("zigzag", facts.zigzag);
  // HDF5 does not keep the order of the outputs.
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const OutputDescription& output : outputs) names.push_back(output.name);
  group.field("outputs", names);
}

void write_entry(const Node& entry, const ResultDescription& description) {
  const Node reduction = write_reduction(entry);
  reduction.field("fingerprint", description.fingerprint.stored());
  write_fields(reduction, description.provenance);
  if (description.part) write_part_facts(entry, *description.part, description.outputs);

  const OutputDescription& first = description.outputs.front();
  if (first.name.empty()) {
    write_output(entry, reduction, first, description);
  } else {
    entry.attribute("default", first.name);
    write_instrument(entry, description.wavelength_angstrom);
    for (const OutputDescription& output : description.outputs) {
      const Node subentry = entry.group(output.name.c_str(), "NXsubentry");
      write_output(subentry, write_reduction(subentry), output, description);
    }
  }
  for (const Product* product : products()) product->lay_out(entry, description);
}

}  // namespace

void lay_out_nxazint(const std::string& path, const ResultDescription& description) {
  Node file = Node::create_file(path);
  file.attribute("NX_class", "NXroot")
      .attribute("default", "entry")
      .attribute("ringfold_format", kResultFormat);
  if (description.following) file.attribute("ringfold_following", 1);
  write_entry(file.group("entry", "NXentry"), description);
  file.close_file();
}

}  // namespace ringfold
