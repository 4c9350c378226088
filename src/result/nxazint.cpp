#include "result/nxazint.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <limits>
#include <ranges>

#include "platform/arithmetic.hpp"
#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/parallel.hpp"
#include "result/memory_file_mapping.hpp"
#include "result/part_file.hpp"
#include "result/pattern_group.hpp"
#include "result/result_layout.hpp"
#include "result/scan_map.hpp"
#include "ringfold/version.hpp"

namespace ringfold {
namespace {

using hdf5::Node;

void write_axis(const Node& data, const std::string& name, const Axis& axis) {
  const Unit& unit = axis.unit;
  const bool is_sector = name == "azimuthal_axis" && unit.kind == UnitKind::azimuth;
  const std::string quantity(is_sector ? "azimuthal" : unit.long_name);
  const Node centres = data.field(name.c_str(), axis.centres);
  label(centres, is_sector ? "azimuthal bin center" : quantity, unit.symbol);
  centres.attribute("unit", std::string(unit.name));
  label(data.field((name + "_edges").c_str(), axis.edges), quantity + " bin edges", unit.symbol);
}

void write_data(const Node& entry, const OutputDescription& output, std::size_t rows) {
  const OutputGrid& grid = output.grid;
  std::vector<std::string> axes = axis_names(grid);
  axes.insert(axes.begin(), ".");
  const Node data = signal_group(entry, "data", axes, grid.axes.size() == 2);
  add_row_arrays(data, output, {rows});
  for (std::size_t i = 0; i < grid.axes.size(); ++i) write_axis(data, axes[i + 1], grid.axes[i]);
  label(data.array("norm", grid.norm, pattern_extent({}, grid)),
        "effective number of pixels contributing to the corresponding bin", "arbitrary units");
}

void write_stack(const Node& entry, Shape shape) {
  const Node stack = entry.group("stack", "NXdata");
  stack.attribute("signal", "sum").attribute("interpretation", "image");
  stack.attribute("axes", std::vector<std::string>{".", "."});
  stack.attribute("auxiliary_signals", std::vector<std::string>{"max", "variance", "count"});
  const hdf5::Extent extent{shape.rows, shape.columns};
  for (const char* name : {"sum", "max", "variance"})
    writable_array(stack, name, H5T_NATIVE_DOUBLE, extent);
  writable_array(stack, "count", H5T_NATIVE_UINT32, extent)
      .attribute("long_name", "frames in which the pixel is valid");
}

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
  source.field("type", "unknown");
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

/// All that NXazint asks of an entry or a subentry, but for its `reduction` group.
void write_output(const Node& entry, const Node& reduction, const OutputDescription& output,
                  const ResultDescription& description) {
  const Scan& scan = description.scan;
  entry.attribute("default", "data");
  entry.field("definition", output.grid.axes.size() == 2 ? "NXazint2d" : "NXazint1d");
  entry.field("solid_angle_applied", description.solid_angle_applied);
  entry.field("polarization_applied", description.polarization_applied);
  entry.field("normalization_applied", true);
  entry.field("monitor_applied", scan.monitor.has_value());
  write_instrument(entry, description.wavelength_angstrom);
  write_fields(reduction.group("input", "NXparameters"), output.parameters);
  if (scan.monitor)
    write_counter(entry.group("monitor", "NXmonitor"),
                  {"data", scan.monitor->units, scan.monitor->values});
  write_data(entry, output, description.rows);
  if (scan.has_map()) write_scan_map(entry, output, scan);
}

void write_entry(const Node& file, const ResultDescription& description) {
  const Node entry = file.group("entry", "NXentry");
  const Node reduction = write_reduction(entry);
  reduction.field("fingerprint", description.fingerprint);
  write_fields(reduction, description.provenance);
  for (std::size_t i = 0; i < description.origins.size(); ++i) {
    const RowOrigins& origins = description.origins[i];
    const Node rows = reduction.group(RowOrigins::group_name(i).c_str(), "NXcollection");
    rows.field("files", origins.files);
    rows.field("datasets", origins.datasets);
    rows.field("file", origins.file);
    rows.field("frame", origins.frame);
  }
  if (description.stack_shape) write_stack(entry, *description.stack_shape);
  if (description.part) write_part_facts(entry, *description.part, description);
  if (!description.scan.copied.empty()) {
    const Node scan = entry.group("scan", "NXcollection");
    for (const Counter& counter : description.scan.copied) write_counter(scan, counter);
  }

  const OutputDescription& first = description.outputs.front();
  if (first.name.empty()) return write_output(entry, reduction, first, description);
  entry.attribute("default", first.name);
  write_instrument(entry, description.wavelength_angstrom);
  for (const OutputDescription& output : description.outputs) {
    const Node subentry = entry.group(output.name.c_str(), "NXsubentry");
    write_output(subentry, write_reduction(subentry), output, description);
  }
}

/// The storage is claimed first, so that a disk which is too small shows at once.
void fill_large_arrays(const std::string& path, const ResultDescription& description,
                       std::size_t threads) {
  const auto values_of = [&](const OutputDescription& output) {
    return description.rows * output.grid.bins();
  };
  if (std::ranges::max(description.outputs | std::views::transform(values_of)) <=
      kMostValuesFilledAtOnce)
    return;
  const ResultLayout layout = locate_arrays(path, description);
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) fail("{}: cannot write: {}", path, errno_text(errno));
  const File file(path, descriptor);
  file.reserve();
  const MemoryFileMapping mapping(file);
  const std::vector<float> blank(std::size_t{1} << 19, std::numeric_limits<float>::quiet_NaN());
  const auto fill = [&](std::uint64_t offset, std::size_t values) {
    parallel_for(
        divide_up(values, blank.size()), file.in_memory() ? threads : 1, [&](std::size_t block) {
          const std::size_t first = block * blank.size();
          const ByteView bytes = view_bytes(blank.data(), std::min(blank.size(), values - first));
          const std::uint64_t start = offset + first * sizeof(float);
          if (!mapping.write(start, bytes.size(),
                             [&](std::uint8_t* place) { std::ranges::copy(bytes, place); }))
            file.write(start, bytes);
        });
  };
  for (const RowArrays& arrays : layout.rows) {
    const std::size_t values = values_of(description.outputs[arrays.output]);
    if (values <= kMostValuesFilledAtOnce) continue;
    fill(arrays.intensity, values);
    if (const auto errors = arrays.errors) fill(*errors, values);
  }
}

}  // namespace

void lay_out_result(const std::string& path, const ResultDescription& description,
                    std::size_t threads) {
  Node file = Node::create_file(path);
  file.attribute("NX_class", "NXroot")
      .attribute("default", "entry")
      .attribute("ringfold_format", kResultFormat);
  if (description.following) file.attribute("ringfold_following", 1);
  write_entry(file, description);
  file.close_file();
  fill_large_arrays(path, description, threads);
}

}  // namespace ringfold
