#include "geometry/poni.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "geometry/described_detector.hpp"
#include "geometry/parallax.hpp"
#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr double kNewestVersion = 3;

constexpr auto kKnownKeys = std::to_array<std::string_view>(
    {"poni_version", "detector", "detector_config", "pixelsize1", "pixelsize2", "splinefile",
     "distance", "dist", "poni1", "poni2", "rot1", "rot2", "rot3", "wavelength", "parallax"});
/// Whoever writes one of these means it to change the result.
constexpr auto kDetectorKeys = std::to_array<std::string_view>(
    {"orientation", "binning", "pixel1", "pixel2", "mask", "flat", "dark"});

/// The `key: value` lines of a file. Keys ignore case, and the last of equal keys wins, because
/// old versions of pyFAI appended each new calibration.
class Entries {
 public:
  Entries(std::string_view text, PoniFile& file, bool is_converted)
      : path_(file.path), is_converted_(is_converted) {
    std::size_t line_number = 0;
    for (std::string_view line : split_lines(text)) {
      ++line_number;
      line = trim(line);
      if (line.empty() || line.starts_with('#')) continue;
      const std::size_t colon = line.find(':');
      if (colon == std::string_view::npos) {
        fail("{}: expected 'key: value' but found '{}' (is this a PONI file?)",
             place_of(line_number), excerpt(line));
      }
      const std::string_view key = trim(line.substr(0, colon));
      if (std::ranges::count(kDetectorKeys, to_lower(key)) > 0) {
        fail(
            "{}: '{}' is no key of a PONI file, and would be lost; a detector's "
            "settings go into Detector_config, and images are options of the job",
            place_of(line_number), key);
      }
      if (std::ranges::find(kKnownKeys, to_lower(key)) == kKnownKeys.end()) {
        file.warnings.push_back(fmt::format("{}: the key '{}' is unknown and has no effect",
                                            place_of(line_number), excerpt(key)));
      }
      entries_[to_lower(key)] = {trim(line.substr(colon + 1)), line_number};
    }
  }

  /// "None" is how pyFAI writes an absent value.
  [[nodiscard]] bool has(std::string_view key) const {
    const auto entry = entries_.find(to_lower(key));
    return entry != entries_.end() && to_lower(entry->second.value) != "none";
  }

  [[nodiscard]] std::string_view text(std::string_view key) const {
    if (!has(key)) fail("{}: has no {} (is this a complete PONI file?)", path_, key);
    return entries_.at(to_lower(key)).value;
  }

  [[nodiscard]] std::size_t line(std::string_view key) const {
    return entries_.at(to_lower(key)).line_number;
  }
  /// The file and the line of a key, for messages.
  [[nodiscard]] std::string place(std::string_view key) const { return place_of(line(key)); }

  [[nodiscard]] double number(std::string_view key) const {
    const std::string_view value = text(key);
    const std::optional<double> parsed = parse_number<double>(value);
    if (parsed && std::isfinite(*parsed)) return *parsed;
    const bool has_comma = value.find(',') != std::string_view::npos;
    fail("{}: {} is '{}', which is not a number{}", place(key), key, excerpt(value),
         has_comma ? " (write a decimal point, not a comma)" : "");
  }

  [[nodiscard]] double positive_number(std::string_view key) const {
    const double value = number(key);
    if (value <= 0) fail("{}: {} is {}, but must be above 0", place(key), key, value);
    return value;
  }

 private:
  struct Entry {
    std::string_view value;
    std::size_t line_number;
  };

  [[nodiscard]] std::string place_of(std::size_t line_number) const {
    return is_converted_ ? path_ : fmt::format("{}, line {}", path_, line_number);
  }

  std::string path_;
  bool is_converted_;
  std::map<std::string, Entry> entries_;
};

/// pyFAI also saves a geometry as a JSON object, alone or within a configuration. Returns it as the
/// lines of a PONI file.
std::string lines_of_json(std::string_view text, const std::string& path) {
  const nlohmann::json whole = parse_json_object(text, path);
  const bool is_nested = whole.contains("poni") && whole["poni"].is_object();
  const auto one_line = [](std::string line) {
    std::ranges::replace_if(
        line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    return line + '\n';
  };
  std::string lines;
  for (const auto& item : (is_nested ? whole["poni"] : whole).items()) {
    const nlohmann::json& value = item.value();
    std::string key = to_lower(trim(item.key()));
    if (key == "pixel1" || key == "pixel2") key.insert(key.size() - 1, "size");
    if (!value.is_null())
      lines += one_line(key + ": " + (value.is_string() ? value.get<std::string>() : value.dump()));
  }
  return lines;
}

void check_version(const Entries& entries) {
  if (entries.has("poni_version") && entries.number("poni_version") > kNewestVersion) {
    fail("{}: PONI version {} is not supported (the newest is {})", entries.place("poni_version"),
         entries.number("poni_version"), kNewestVersion);
  }
}

Detector read_detector(const Entries& entries, PoniFile& file) {
  DetectorDescription description;
  DetectorConfig& config = description.config;
  if (entries.has("Detector")) {
    description.name = entries.text("Detector");
    description.name_place = entries.place("Detector");
  }
  const bool has_spline = entries.has("SplineFile") && !entries.text("SplineFile").empty();
  if (entries.has("Detector_config")) {
    description.config_place = entries.place("Detector_config");
    config = parse_detector_config(entries.text("Detector_config"), description.config_place);
    // An earlier line belongs to an older calibration, to which this one was appended.
    if (has_spline && config.spline_file.empty() &&
        entries.line("SplineFile") > entries.line("Detector_config")) {
      fail("{}: SplineFile does not go with Detector_config; name the spline there, as splineFile",
           entries.place("SplineFile"));
    }
    return described_detector(description, file);
  }

  if (has_spline) {
    description.config_place = entries.place("SplineFile");
    config.spline_file = entries.text("SplineFile");
  }
  if (entries.has("PixelSize1") || entries.has("PixelSize2")) {
    config.pixel1_m = entries.positive_number("PixelSize1");
    config.pixel2_m = entries.positive_number("PixelSize2");
  }
  Detector detector = described_detector(description, file);
  // With version 1's pixel sizes, pyFAI takes a FReLoN for a generic detector.
  if (config.pixel1_m) detector.masks_beyond_spline = false;
  return detector;
}

/// Last, because it refuses a geometry to which the correction cannot apply.
void read_parallax(const Entries& entries, Geometry& geometry) {
  if (!entries.has("Parallax")) return;
  const std::string value = to_lower(entries.text("Parallax"));
  if (value == "false") return;
  if (value != "true") {
    fail("{}: Parallax is '{}', but must be True or False", entries.place("Parallax"),
         excerpt(entries.text("Parallax")));
  }
  geometry.parallax = true;
  try {
    static_cast<void>(Parallax(geometry));
  } catch (const Error& error) {
    fail("{}: {}", entries.place("Parallax"), error.what());
  }
}

}  // namespace

PoniFile parse_poni(std::string_view content, const std::string& path, bool is_converted) {
  PoniFile file;
  file.path = path;
  file.text = decode_text(content);
  if (file.text.find('\0') != std::string::npos) fail("{}: is binary data, not a PONI file", path);
  const bool is_json = trim(file.text).starts_with('{');
  if (is_json) file.text = lines_of_json(file.text, path);
  const Entries entries(file.text, file, is_converted || is_json);
  check_version(entries);

  Geometry& geometry = file.geometry;
  const bool short_key = entries.has("dist") && !entries.has("Distance");
  geometry.distance_m = entries.positive_number(short_key ? "dist" : "Distance");
  geometry.poni1_m = entries.number("Poni1");
  geometry.poni2_m = entries.number("Poni2");
  geometry.rot1_rad = entries.number("Rot1");
  geometry.rot2_rad = entries.number("Rot2");
  geometry.rot3_rad = entries.number("Rot3");
  if (entries.has("Wavelength")) geometry.wavelength_m = entries.positive_number("Wavelength");
  geometry.detector = read_detector(entries, file);
  read_parallax(entries, geometry);
  return file;
}

void check_units(const PoniFile& poni) {
  const auto require = [&](bool holds, std::string_view what, double value, std::string_view unit) {
    if (holds) return;
    fail(
        "{}: its {} is {}, which is impossible in {}, the unit of a PONI file; if it really is so, "
        "give --no-geometry-check",
        poni.path, what, value, unit);
  };
  const Geometry& geometry = poni.geometry;
  const Detector& detector = geometry.detector;
  // These bounds lie beyond electron microscopes and light scattering.
  if (const auto& wavelength_m = geometry.wavelength_m)
    require(*wavelength_m > 1e-14 && *wavelength_m < 1e-5, "wavelength", *wavelength_m, "metres");
  // The strips of a Mythen are 8 mm long.
  for (const double size_m : {detector.pixel1_m, detector.pixel2_m})
    require(size_m > 1e-8 && size_m <= 0.01, "pixel size", size_m, "metres");
  // The longest tubes for small angles have about 40 m.
  require(geometry.distance_m < 45, "distance", geometry.distance_m, "metres");
  for (const auto& [name, offset_m] :
       {std::pair{"Poni1", geometry.poni1_m}, {"Poni2", geometry.poni2_m}})
    require(std::abs(offset_m) < std::max(3.0, 3 * geometry.distance_m), name, offset_m, "metres");
  for (const auto& [name, angle_rad] : {std::pair{"Rot1", geometry.rot1_rad},
                                        {"Rot2", geometry.rot2_rad},
                                        {"Rot3", geometry.rot3_rad}})
    require(std::abs(angle_rad) < 7, name, angle_rad, "radians");
  const double thickness_m = detector.sensor.value_or(Sensor{}).thickness_m.value_or(0);
  require(!geometry.parallax || thickness_m < 0.02, "sensor's thickness", thickness_m, "metres");
}

PoniFile read_poni(const std::string& path) {
  return parse_poni(read_text_file(path, "a PONI file"), path);
}

}  // namespace ringfold
