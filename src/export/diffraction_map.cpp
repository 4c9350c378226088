// The file of pyFAI's diff_map, for its viewer and for PyMca.
#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <limits>

#include "export/binary_formats.hpp"
#include "geometry/poni.hpp"
#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "platform/arithmetic.hpp"
#include "platform/fail.hpp"
#include "result/products/pattern_group.hpp"
#include "result/products/scan_motors.hpp"

namespace ringfold {
namespace {

constexpr const char* kMapIntensityPath = "/entry_0000/pyFAI/result/intensity";

/// The viewer draws its rings on a frame with this, for which a plain grid of pixels will do.
std::string worker_configuration(const ExportedRows& rows) {
  const ExportedResult& result = rows.output.result;
  const Fields& parameters = rows.output.description.parameters;
  const auto* path = std::get_if<std::string>(field_named(parameters, "poni"));
  const auto* lengths = std::get_if<std::vector<std::int64_t>>(
      field_named(result.description.provenance, "frame_shape"));
  const std::vector<std::string> texts = result.poni_texts();
  if (texts.empty()) fail("{}: diffmap needs a geometry, and it has none", result.name);
  const Geometry geometry =
      parse_poni(texts.front(), path != nullptr ? *path : result.name).geometry;
  std::optional<Shape> shape = frame_shape(geometry.detector);
  if (lengths != nullptr && lengths->size() == 2)
    shape = {static_cast<std::size_t>(lengths->front()), static_cast<std::size_t>(lengths->back())};
  if (!shape)
    fail("{}: diffmap needs the shape of the frames, which it lacks; integrate them again",
         result.name);
  Detector detector = read_out_as(geometry.detector, *shape).value_or(geometry.detector);
  if (const auto* flips = std::get_if<bool>(field_named(parameters, "flip_y"));
      flips != nullptr && *flips)
    detector = with_rows_flipped(detector);
  const std::string size = fmt::format("[{}, {}]", shape->rows, shape->columns);
  return fmt::format(
      R"({{"application": "worker", "version": 5, "poni": {{"poni_version": 2.1, "detector": "Detector", )"
      R"("detector_config": {{"pixel1": {}, "pixel2": {}, "max_shape": {}, "orientation": {}}}, )"
      R"("dist": {}, "poni1": {}, "poni2": {}, "rot1": {}, "rot2": {}, "rot3": {}, "wavelength": {}}}, )"
      R"("shape": {}, "unit": "{}", "nbpt_rad": {}}})",
      detector.pixel1_m, detector.pixel2_m, size, static_cast<int>(detector.orientation),
      geometry.distance_m, geometry.poni1_m, geometry.poni2_m, geometry.rot1_rad, geometry.rot2_rad,
      geometry.rot3_rad, geometry.wavelength_m ? fmt::format("{}", *geometry.wavelength_m) : "null",
      size, rows.unit.name, rows.x.size());
}

void write_motors(const hdf5::Node& data, const ScanRecord& scan) {
  std::vector<Counter> motors = find_motors(scan);
  for (std::size_t axis = 0; axis < motors.size(); ++axis) {
    const char* name = axis == 0 ? "slow" : "fast";
    Counter& motor = motors[axis];
    const std::string label = motor.values.empty() ? name : motor.name;
    while (motor.values.size() < scan.shape[axis])
      motor.values.push_back(static_cast<double>(motor.values.size()));
    const hdf5::Node field = data.field(name, motor.values);
    field.attribute("long_name", label);
    if (!motor.units.empty()) field.attribute("units", motor.units);
  }
}

/// The viewer's first picture is the sum of all bins, so what is empty or lost holds 0 and not NaN.
void write_spectra(const hdf5::Node& data, const ExportedRows& rows, const hdf5::Extent& extent) {
  std::vector<hdf5::Node> arrays;
  for (const char* name : {"intensity", "errors"}) {
    if (!arrays.empty() && !rows.output.description.has_errors) break;
    const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_fill_time(creation, H5D_FILL_TIME_ALLOC);
    arrays.push_back(data.dataset(name, H5T_NATIVE_FLOAT, extent, creation));
    arrays.back().attribute("interpretation", "spectrum");
  }
  for (const std::optional<std::size_t> row : rows.rows) {
    const std::size_t place = rows.output.scan().place_in_map(row.value_or(0));
    Bins bins = rows.read(row);
    if (place == ScanRecord::kNoPlace || bins.intensity.empty()) continue;
    bins.sigma.resize(bins.intensity.size());
    for (std::size_t bin = 0; bin < bins.sigma.size(); ++bin) {
      if (std::isnan(bins.intensity[bin])) bins.intensity[bin] = bins.sigma[bin] = 0;
    }
    for (std::size_t i = 0; i < arrays.size(); ++i)
      write_curve(arrays[i], {place / extent[1], place % extent[1]},
                  i == 0 ? bins.intensity : bins.sigma);
  }
}

/// Adds a view of the spectra with an image for each bin.
void write_images(const hdf5::Node& data, const hdf5::Extent& extent) {
  const hdf5::Extent turned{extent[2], extent[0], extent[1]};
  const hdf5::Handle source = hdf5::make_space(extent);
  const hdf5::Handle target = hdf5::make_space(turned);
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  const auto select = [](hid_t space, const hdf5::Extent& start, const hdf5::Extent& count) {
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  };
  for (hsize_t bin = 0; bin < extent[2]; ++bin) {
    select(source, {0, 0, bin}, {extent[0], extent[1], 1});
    select(target, {bin, 0, 0}, {1, extent[0], extent[1]});
    hdf5::check(H5Pset_virtual(creation, target, ".", kMapIntensityPath, source),
                data.failure_prefix());
  }
  data.dataset("map", H5T_NATIVE_FLOAT, turned, creation).attribute("interpretation", "image");
}

/// Returns the first frame of each input among all of them, or nothing unless the viewer can count
/// through every one.
std::optional<std::vector<std::size_t>> first_frames_of(const RowOrigins& origins) {
  std::vector<std::size_t> firsts{0};
  for (std::size_t i = 0; i < origins.files.size(); ++i) {
    if (origins.datasets[i].empty()) return std::nullopt;
    try {
      const hdf5::Handle stack =
          hdf5::try_open(hdf5::open_input(origins.files[i]), origins.datasets[i]);
      if (H5Iget_type(stack) != H5I_DATASET || hdf5::extent_of(stack).size() != 3)
        return std::nullopt;
      firsts.push_back(firsts.back() + hdf5::extent_of(stack).front());
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  return firsts;
}

void link_frames(const hdf5::Node& entry, const hdf5::Node& data, const ExportedOutput& output) {
  const std::vector<RowOrigins>& origins = output.result.description.origins;
  const auto firsts = origins.size() == 1 ? first_frames_of(origins.front()) : std::nullopt;
  const hdf5::Node measurement = entry.group("measurement", "NXcollection");
  const std::size_t digits =
      std::max<std::size_t>(4, std::to_string(firsts ? firsts->size() : 0).size());
  for (std::size_t i = 0; firsts && i + 1 < firsts->size(); ++i) {
    measurement.link(fmt::format("images_{:0{}}", i + 1, digits).c_str(), origins.front().files[i],
                     origins.front().datasets[i]);
  }
  const ScanRecord& scan = output.scan();
  // The viewer shows no frame for a number beyond them all.
  std::vector<std::int32_t> frames(product(scan.shape), std::numeric_limits<std::int32_t>::max());
  for (std::size_t row = 0; row < output.result.status.size(); ++row) {
    const std::size_t place = scan.place_in_map(row);
    if (place == ScanRecord::kNoPlace) continue;
    frames[place] = static_cast<std::int32_t>(
        firsts ? (*firsts)[static_cast<std::size_t>(origins.front().file[row])] +
                     static_cast<std::size_t>(origins.front().frame[row])
               : row);
  }
  const hdf5::Node array = data.dataset("map_ptr", H5T_NATIVE_INT32,
                                        hdf5::Extent{scan.shape[0], scan.shape[1]}, H5P_DEFAULT);
  hdf5::check(H5Dwrite(array.id(), H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, frames.data()),
              array.failure_prefix());
}

void write_map_entry(const hdf5::Node& entry, const ExportedRows& rows) {
  entry.attribute("default", "pyFAI/result");
  entry.field("title", "diff_map");
  entry.field("start_time",
              fmt::format("{:%Y-%m-%dT%H:%M:%S}+00:00", fmt::gmtime(std::time(nullptr))));
  const hdf5::Node process = entry.group("pyFAI", "NXprocess");
  const hdf5::Node configuration = process.group("configuration", "NXnote");
  configuration.field("type", "text/json");
  configuration.field("data", worker_configuration(rows));

  const ScanRecord& scan = rows.output.scan();
  const std::string radial(rows.unit.name.substr(0, rows.unit.name.rfind('_')));
  const hdf5::Node data = process.group("result", "NXdata");
  data.attribute("signal", "map")
      .attribute("axes", std::vector<std::string>{radial, "slow", "fast"});
  const hdf5::Node axis = data.field(radial.c_str(), rows.x);
  label(axis, fmt::format("{} ({})", rows.unit.long_name, rows.unit.symbol), rows.unit.symbol);
  write_motors(data, scan);
  const hdf5::Extent extent{scan.shape[0], scan.shape[1], rows.x.size()};
  write_spectra(data, rows, extent);
  write_images(data, extent);
  link_frames(entry, data, rows.output);
}

}  // namespace

void write_diffraction_map(const std::string& path, const ExportedRows& rows) {
  hdf5::Node file = create_exported_file(path);
  file.attribute("default", "entry_0000");
  write_map_entry(file.group("entry_0000", "NXentry"), rows);
  file.close_file();
}

}  // namespace ringfold
