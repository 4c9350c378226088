#include "geometry/nexus_detector.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "hdf5/library_filters.hpp"
#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

static_assert(sizeof(PixelCorners) == 12 * sizeof(float), "the table is read straight into these");

bool is_length(double value) { return std::isfinite(value) && value > 0; }

/// The paths of the groups below `parent` that have this NeXus class.
std::vector<std::string> groups_of_class(hid_t file, const std::string& parent,
                                         const std::string& nx_class) {
  std::vector<std::string> paths;
  for (const std::string& name : hdf5::link_names(hdf5::try_open(file, parent + "/"))) {
    const std::string path = fmt::format("{}/{}", parent, name);
    const hdf5::Handle group = hdf5::try_open(file, path);
    if (H5Iget_type(group) == H5I_GROUP &&
        hdf5::read_text_attribute(group, "NX_class") == std::vector{nx_class}) {
      paths.push_back(path);
    }
  }
  return paths;
}

/// Each time that pyFAI saves a detector, it adds an entry to the file.
std::string newest_detector(hid_t file) {
  std::vector<std::string> entries = groups_of_class(file, "", "NXentry");
  std::ranges::stable_sort(entries, {}, [&](const std::string& entry) {
    return hdf5::read_texts(file, entry + "/start_time");
  });
  std::ranges::reverse(entries);
  for (const std::string& entry : entries) {
    for (const char* nx_class : {"NXsubentry", "NXinstrument"}) {
      for (const std::string& parent : groups_of_class(file, entry, nx_class)) {
        const std::vector<std::string> detectors = groups_of_class(file, parent, "NXdetector");
        if (!detectors.empty()) return detectors.front();
      }
    }
  }
  fail("holds no NXdetector (was it written by pyFAI's detector.save?)");
}

/// The datasets of an NXdetector group.
class Fields {
 public:
  Fields(hid_t file, std::string path)
      : path_(std::move(path)), group_(hdf5::try_open(file, path_)) {}

  [[nodiscard]] std::string path_of(const char* name) const { return path_ + "/" + name; }
  [[nodiscard]] bool has(const char* name) const {
    return H5Lexists(group_, name, H5P_DEFAULT) > 0;
  }
  [[nodiscard]] hdf5::Extent extent(const char* name) const { return hdf5::extent_of(open(name)); }
  [[nodiscard]] std::vector<std::string> texts(const char* name) const {
    return hdf5::read_texts(group_, name);
  }

  /// The caller has checked the extent.
  template <class T>
  [[nodiscard]] Buffer<T> read(const char* name, hid_t as_type, std::size_t count) const {
    const hdf5::Handle dataset = open(name);
    if (H5Dget_storage_size(dataset) == 0) fail("{} holds no values of its own", path_of(name));
    Buffer<T> values(count);
    hdf5::check(H5Dread(dataset, as_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
                "cannot read " + path_of(name));
    return values;
  }

  /// `count` numbers, each of which passes `accept`. `expected` says that in words.
  template <class Accept>
  [[nodiscard]] Buffer<double> numbers(const char* name, hssize_t count, std::string_view expected,
                                       Accept accept) const {
    if (H5Sget_simple_extent_npoints(hdf5::Handle(H5Dget_space(open(name)))) != count)
      fail("{} must be {}", path_of(name), expected);
    auto values = read<double>(name, H5T_NATIVE_DOUBLE, static_cast<std::size_t>(count));
    if (!std::ranges::all_of(values, accept))
      fail("{} is {}, but must be {}", path_of(name), fmt::join(values, ", "), expected);
    return values;
  }

  [[nodiscard]] std::optional<double> number(const char* name) const {
    if (!has(name)) return std::nullopt;
    return numbers(name, 1, "a number", [](double value) { return std::isfinite(value); }).front();
  }

  [[nodiscard]] std::optional<Shape> pair(const char* name) const {
    if (!has(name)) return std::nullopt;
    const auto values = numbers(name, 2, "two whole numbers above 0", [](double value) {
      return value >= 1 && value <= limits::kFramePixels && value == std::floor(value);
    });
    return Shape{static_cast<std::size_t>(values[0]), static_cast<std::size_t>(values[1])};
  }

 private:
  [[nodiscard]] hdf5::Handle open(const char* name) const {
    if (!has(name)) fail("{} has no {} (was it written by pyFAI's detector.save?)", path_, name);
    return hdf5::own(H5Dopen2(group_, name, H5P_DEFAULT), "cannot open " + path_of(name));
  }

  std::string path_;
  hdf5::Handle group_;
};

/// Of an array that has `rank` axes, the first two of which count pixels.
Shape pixels_of(const Fields& fields, const char* name, std::size_t rank) {
  const hdf5::Extent extent = fields.extent(name);
  if (extent.size() != rank)
    fail("{} has {} axes, but needs {}", fields.path_of(name), extent.size(), rank);
  const Shape shape{extent[0], extent[1]};
  if (shape.rows == 0 || shape.columns == 0 || shape.rows > limits::kFramePixels / shape.columns) {
    fail("{} is for {} pixels, but must be for 1 to {}", fields.path_of(name), to_string(shape),
         limits::kFramePixels);
  }
  return shape;
}

/// The pixel sizes, the binning and the shape, as they were saved.
Detector read_grid(const Fields& fields) {
  Detector detector;
  const auto sizes_m = fields.numbers("pixel_size", 2, "two lengths in metres above 0", is_length);
  detector.set_pixel_size(sizes_m[0], sizes_m[1]);
  detector.binning = fields.pair("binning").value_or(Shape{1, 1});
  detector.full_shape = fields.pair("max_shape");
  std::optional<Shape> shape = fields.pair("shape");
  if (!shape && !detector.full_shape) {
    if (fields.has("mask")) shape = pixels_of(fields, "mask", 2);
    if (fields.has("pixel_corners")) shape = pixels_of(fields, "pixel_corners", 4);
  }
  if (shape && shape != frame_shape(detector)) {
    detector.full_shape = {shape->rows * detector.binning.rows,
                           shape->columns * detector.binning.columns};
  }
  return detector;
}

/// How an array of the file maps to the frames' pixels.
struct Rebinning {
  Shape stored;
  Shape factors;
  Shape frame;
};

/// pyFAI saves its arrays either unbinned or with the binning of the file.
Rebinning rebinning_of(const Fields& fields, const char* name, std::size_t rank,
                       const Detector& saved, const Detector& wanted) {
  const Shape stored = pixels_of(fields, name, rank);
  const Shape saved_frame = frame_shape(saved).value_or(stored);
  if (stored != saved.full_shape && stored != saved_frame) {
    fail("{} is for {} pixels, but the detector has {}", fields.path_of(name), to_string(stored),
         to_string(saved_frame));
  }
  const Shape own = stored == saved.full_shape ? Shape{1, 1} : saved.binning;
  if (wanted.binning.rows % own.rows != 0 || wanted.binning.columns % own.columns != 0) {
    fail("{} is binned {}, which cannot give a binning of {}", fields.path_of(name), to_string(own),
         to_string(wanted.binning));
  }
  const Shape factors{wanted.binning.rows / own.rows, wanted.binning.columns / own.columns};
  return {stored, factors, {stored.rows / factors.rows, stored.columns / factors.columns}};
}

std::vector<std::uint8_t> read_mask(const Fields& fields, const Rebinning& rebinning) {
  const auto& [stored, factors, frame] = rebinning;
  const auto values = fields.read<float>("mask", H5T_NATIVE_FLOAT, stored.pixels());
  std::vector<std::uint8_t> mask(frame.pixels(), 0);
  for (std::size_t row = 0; row < frame.rows * factors.rows; ++row) {
    for (std::size_t column = 0; column < frame.columns * factors.columns; ++column) {
      if (values[row * stored.columns + column] != 0)
        mask[row / factors.rows * frame.columns + column / factors.columns] = 1;
    }
  }
  return mask;
}

CornerTable read_corners(const Fields& fields, const Rebinning& rebinning) {
  const auto& [stored, factors, frame] = rebinning;
  const hdf5::Extent extent = fields.extent("pixel_corners");
  if (extent[2] != 4 || extent[3] != 3) {
    fail("{} gives each pixel {} corners of {} coordinates, but only 4 of 3 are supported",
         fields.path_of("pixel_corners"), extent[2], extent[3]);
  }
  CornerTable table{stored,
                    fields.read<PixelCorners>("pixel_corners", H5T_NATIVE_FLOAT, stored.pixels())};
  if (stored == frame) return table;
  CornerTable binned{frame, {}};
  binned.pixels.reserve(frame.pixels());
  for (std::size_t pixel = 0; pixel < frame.pixels(); ++pixel) {
    const std::size_t top = pixel / frame.columns * factors.rows;
    const std::size_t left = pixel % frame.columns * factors.columns;
    const std::size_t bottom = top + factors.rows - 1;
    const std::size_t right = left + factors.columns - 1;
    binned.pixels.push_back({table.at(top, left)[0], table.at(bottom, left)[1],
                             table.at(bottom, right)[2], table.at(top, right)[3]});
  }
  return binned;
}

Orientation read_orientation(const Fields& fields) {
  if (!fields.has("orientation")) return Orientation::as_stored;
  const double number = fields.numbers("orientation", 1, "0, 1, 2, 3 or 4", [](double value) {
    return value >= 0 && value <= 4 && value == std::floor(value);
  })[0];
  return number == 0 ? Orientation::as_stored : static_cast<Orientation>(static_cast<int>(number));
}

std::optional<Sensor> read_sensor(const Fields& fields) {
  const std::vector<std::string> material = fields.texts("sensor_material");
  if (material.empty()) return std::nullopt;
  Sensor sensor{material.front(), std::nullopt};
  if (fields.has("sensor_thickness")) {
    sensor.thickness_m =
        fields.numbers("sensor_thickness", 1, "a length in metres above 0", is_length)[0];
  }
  return sensor;
}

std::shared_ptr<const DetectorImage> read_image(const Fields& fields, const char* name,
                                                const std::string& path) {
  if (!fields.has(name)) return nullptr;
  const Shape shape = pixels_of(fields, name, 2);
  return std::make_shared<const DetectorImage>(
      DetectorImage{path + "::" + fields.path_of(name), shape,
                    fields.read<float>(name, H5T_NATIVE_FLOAT, shape.pixels())});
}

void read_corrections(const Fields& fields, const std::string& path, Detector& detector) {
  detector.flat = read_image(fields, "flatfield", path);
  detector.dark = read_image(fields, "darkcurrent", path);
  const std::optional<double> dummy = fields.number("dummy");
  const double delta = fields.number("delta_dummy").value_or(0);
  if (dummy == -2 && delta == 1.5) {
    detector.markers = Markers::window;
  } else if (dummy && (dummy != 0 || delta != 0)) {  // Zero is a count on every detector.
    detector.dummy = dummy;
    detector.delta_dummy = delta;
  }
}

Detector read_detector(const Fields& fields, std::optional<Shape> binning) {
  if (const auto corners = fields.number("CORNERS"); corners && corners != 4)
    fail("its pixels have {} corners, but only pixels with 4 are supported", *corners);
  const Detector saved = read_grid(fields);
  Detector detector = saved;
  if (binning) detector.set_binning(*binning);
  detector.orientation = read_orientation(fields);
  detector.sensor = read_sensor(fields);
  if (fields.has("mask")) {
    detector.mask = std::make_shared<const std::vector<std::uint8_t>>(
        read_mask(fields, rebinning_of(fields, "mask", 2, saved, detector)));
  }
  if (fields.has("pixel_corners")) {
    detector.corners = std::make_shared<const CornerTable>(
        read_corners(fields, rebinning_of(fields, "pixel_corners", 4, saved, detector)));
  }
  return detector;
}

/// Stands for a table of up to gigabytes. It need only notice changes that no one disguised.
std::uint64_t digest(ByteView bytes) {
  std::uint64_t state = bytes.size();
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof state) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[offset], std::min(sizeof word, bytes.size() - offset));
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    state ^= state >> 32;
  }
  return state;
}

}  // namespace

Detector read_nexus_detector(const std::string& path, std::optional<Shape> binning) {
  const hdf5::Handle file = hdf5::open_input(path);
  hdf5::register_library_filters();
  try {
    const Fields fields(file, newest_detector(file));
    Detector detector = read_detector(fields, binning);
    detector.name = path;
    read_corrections(fields, path, detector);
    return detector;
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

std::string fingerprint(const Detector& detector) {
  const Sensor sensor = detector.sensor.value_or(Sensor{});
  std::string corrections;
  for (const auto& image : {detector.flat, detector.dark}) {
    if (image) corrections += fmt::format(" {}", digest(view_bytes(image->values)));
  }
  if (detector.dummy) corrections += fmt::format(" {} {}", *detector.dummy, detector.delta_dummy);
  return fmt::format(
      "{} {} {} {} {} {} {} {} {}{}", detector.pixel1_m, detector.pixel2_m,
      to_string(frame_shape(detector).value_or(Shape{})), static_cast<int>(detector.orientation),
      static_cast<int>(detector.markers), sensor.material, sensor.thickness_m.value_or(0),
      detector.mask ? digest(view_bytes(*detector.mask)) : 0,
      detector.corners ? digest(view_bytes(detector.corners->pixels)) : 0, corrections);
}

}  // namespace ringfold
