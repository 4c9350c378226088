#include "output/nxazint.hpp"

#include <fmt/chrono.h>

#include <array>
#include <ctime>
#include <limits>

#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "input/frame.hpp"
#include "ringfold/version.hpp"

namespace ringfold {
namespace {

using hdf5::Node;
using Texts = std::vector<std::string>;

constexpr const char* kArbitraryUnits = "arbitrary units";

/// Allocated and filled at once, so that its place is known and a full disk shows now.
template <class T>
Node row_array(const Node& group, const char* name, hid_t type, const hdf5::Extent& extent,
               T fill) {
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(creation, H5D_FILL_TIME_ALLOC);
  H5Pset_fill_value(creation, type, &fill);
  return group.dataset(name, type, extent, creation);
}

void label(const Node& node, std::string_view long_name, std::string_view units) {
  node.attribute("long_name", std::string(long_name)).attribute("units", std::string(units));
}

/// An NXdata group of spectra, with `scan_axes` unnamed axes before the radial one.
Node spectra_group(const Node& entry, const char* name, std::size_t scan_axes) {
  Node group = entry.group(name, "NXdata");
  Texts axes(scan_axes, ".");
  axes.emplace_back("radial_axis");
  group.attribute("signal", "I").attribute("axes", axes).attribute("interpretation", "spectrum");
  group.attribute("radial_axis_indices", static_cast<std::int64_t>(scan_axes));
  return group;
}

void write_data(const Node& entry, const Plan& plan, const ResultDescription& description) {
  const Node data = spectra_group(entry, "data", 1);
  const hdf5::Extent extent{description.frames, plan.bins};
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  label(row_array(data, "I", H5T_NATIVE_FLOAT, extent, kNan), "intensity", kArbitraryUnits);
  if (description.has_errors) {
    label(row_array(data, "I_errors", H5T_NATIVE_FLOAT, extent, kNan), "estimated intensity error",
          kArbitraryUnits);
  }
  row_array(data, "frame_status", H5T_NATIVE_UINT8, {description.frames}, FrameStatus::pending)
      .attribute("long_name", "0 pending, 1 done, 2 missing, 3 damaged");

  const Unit& unit = description.unit;
  label(data.field("radial_axis", plan.radial_centres), unit.long_name, unit.symbol);
  label(data.field("radial_axis_edges", plan.radial_edges),
        std::string(unit.long_name) + " bin edges", unit.symbol);
  label(data.field("norm", bin_normalization(plan)),
        "effective number of pixels contributing to the corresponding bin", kArbitraryUnits);
}

/// A virtual dataset that shows /entry/data/`name` in another shape.
Node reshaped_view(const Node& map, const char* name, hid_t type, const hdf5::Extent& from,
                   const hdf5::Extent& to) {
  const hdf5::Handle source(H5Screate_simple(static_cast<int>(from.size()), from.data(), nullptr));
  const hdf5::Handle target(H5Screate_simple(static_cast<int>(to.size()), to.data(), nullptr));
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  hdf5::check(
      H5Pset_virtual(creation, target, ".", fmt::format("/entry/data/{}", name).c_str(), source),
      map.failure_prefix());
  return map.dataset(name, type, to, creation);
}

void write_map(const Node& entry, const Plan& plan, const ResultDescription& description) {
  const Node map = spectra_group(entry, "map", description.scan_shape.size());
  hdf5::Extent extent(description.scan_shape.begin(), description.scan_shape.end());
  reshaped_view(map, "frame_status", H5T_NATIVE_UINT8, {description.frames}, extent);
  extent.push_back(plan.bins);
  label(reshaped_view(map, "I", H5T_NATIVE_FLOAT, {description.frames, plan.bins}, extent),
        "intensity", kArbitraryUnits);
  if (description.has_errors)
    reshaped_view(map, "I_errors", H5T_NATIVE_FLOAT, {description.frames, plan.bins}, extent);
  hdf5::check(
      H5Lcreate_soft("/entry/data/radial_axis", map.id(), "radial_axis", H5P_DEFAULT, H5P_DEFAULT),
      map.failure_prefix());
}

/// NXazint requires these fields, and a PONI file gives only the wavelength.
void write_instrument(const Node& entry, std::optional<double> wavelength_m) {
  constexpr double kKevAngstrom = 12.398419843320026;
  const double wavelength_angstrom =
      wavelength_m.value_or(std::numeric_limits<double>::quiet_NaN()) * 1e10;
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

void write_reduction(const Node& entry, const ResultDescription& description) {
  const Node reduction = entry.group("reduction", "NXprocess");
  reduction.field("program", "ringfold");
  reduction.field("version", std::string(version()));
  reduction.field("date", fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(std::time(nullptr))));
  reduction.field("reference", "ringfold, with the geometry and conventions of pyFAI 2026.9.0");
  reduction.field("fingerprint", description.fingerprint);
  for (const auto& [name, value] : description.provenance) reduction.field(name.c_str(), value);
  const Node input = reduction.group("input", "NXparameters");
  for (const auto& [name, value] : description.parameters) input.field(name.c_str(), value);
}

void write_entry(const Node& file, const Plan& plan, const ResultDescription& description) {
  const Node entry = file.group("entry", "NXentry");
  entry.attribute("default", "data");
  entry.field("definition", "NXazint1d");
  entry.field("solid_angle_applied", description.solid_angle_applied);
  entry.field("polarization_applied", description.polarization_applied);
  entry.field("normalization_applied", true);
  entry.field("monitor_applied", false);
  write_instrument(entry, description.wavelength_m);
  write_reduction(entry, description);
  write_data(entry, plan, description);
  if (description.scan_shape.size() > 1) write_map(entry, plan, description);
}

}  // namespace

void lay_out_result(const std::string& path, const Plan& plan,
                    const ResultDescription& description) {
  Node file = Node::create_file(path);
  file.attribute("NX_class", "NXroot")
      .attribute("default", "entry")
      .attribute("ringfold_format", kResultFormat);
  write_entry(file, plan, description);
  file.close_file();
}

ExistingResult examine_result(const std::string& path) {
  const hdf5::Handle file = hdf5::open_input(path);
  const auto format = hdf5::read_count_attribute(file, "ringfold_format");
  if (!format) fail("{}: is not a result of ringfold", path);
  if (*format != kResultFormat)
    fail("{}: has result format {}, which this release does not know", path, *format);

  const hdf5::Handle intensity = hdf5::try_open(file, "/entry/data/I");
  const hdf5::Extent extent = intensity.valid() ? hdf5::extent_of(intensity) : hdf5::Extent{};
  const std::vector<std::string> fingerprint =
      hdf5::read_texts(file, "/entry/reduction/fingerprint");
  if (extent.size() != 2 || fingerprint.size() != 1)
    fail("{}: is not a whole result of ringfold", path);
  const auto offset_of = [&](const char* name, hsize_t due_bytes) {
    const hdf5::Handle array = hdf5::try_open(file, name);
    const haddr_t offset = H5Dget_offset(array);
    if (offset == HADDR_UNDEF || H5Dget_storage_size(array) != due_bytes)
      fail("{}: {} has been altered", path, name);
    return offset;
  };
  const hsize_t rows_bytes = extent[0] * extent[1] * sizeof(float);
  RowLayout layout{extent[0], extent[1], offset_of("/entry/data/I", rows_bytes), std::nullopt,
                   offset_of("/entry/data/frame_status", extent[0])};
  if (hdf5::try_open(file, "/entry/data/I_errors").valid())
    layout.errors_offset = offset_of("/entry/data/I_errors", rows_bytes);
  return {layout, fingerprint.front()};
}

}  // namespace ringfold
