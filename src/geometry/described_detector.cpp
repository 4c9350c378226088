#include "geometry/described_detector.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "geometry/detector_models.hpp"
#include "geometry/nexus_detector.hpp"
#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

bool names_a_file(std::string_view name) {
  constexpr auto kSuffixes =
      std::to_array<std::string_view>({".h5", ".hdf5", ".hdf", ".nxs", ".nx"});
  const std::string lower = to_lower(name);
  return name.find_first_of("/\\") != std::string_view::npos ||
         std::ranges::any_of(kSuffixes, [&](auto suffix) { return lower.ends_with(suffix); });
}

/// pyFAI writes absolute paths, which break when the files move to another machine together.
std::string find_linked_file(const std::string& name, std::string_view kind,
                             const std::string& place, PoniFile& poni) {
  const std::filesystem::path folder = std::filesystem::path(poni.path).parent_path();
  const std::string named = (folder / name).string();
  const std::string beside = (folder / name.substr(name.find_last_of("/\\") + 1)).string();
  const bool moved = !identify(named);
  if (moved && !identify(beside)) {
    fail("{}: the {} {} is missing{}", place, kind, named,
         beside == named ? "" : ", and so is " + beside);
  }
  if (moved) {
    poni.warnings.push_back(
        fmt::format("{}: the {} {} is missing, so {} is used", place, kind, named, beside));
  }
  return poni.linked_files.emplace_back(moved ? beside : named);
}

/// As in pyFAI, a spline or a NeXus file decides the pixel sizes and the shape.
void note_overruled_grid(const DetectorDescription& description, const Detector& detector,
                         PoniFile& poni) {
  const DetectorConfig& config = description.config;
  const auto differs = [](std::optional<double> given_m, double size_m) {
    constexpr double kRounding = 1e-5;
    return given_m && std::abs(*given_m / size_m - 1) > kRounding;
  };
  if (differs(config.pixel1_m, detector.pixel1_m) || differs(config.pixel2_m, detector.pixel2_m)) {
    poni.warnings.push_back(
        fmt::format("{}: its pixel sizes have no effect; those of {} are {:g} and {:g} m",
                    poni.path, poni.linked_files.back(), detector.pixel1_m, detector.pixel2_m));
  }
  if (config.full_shape && detector.full_shape && config.full_shape != detector.full_shape) {
    poni.warnings.push_back(fmt::format("{}: its max_shape has no effect; that of {} is {}",
                                        poni.path, poni.linked_files.back(),
                                        to_string(*detector.full_shape)));
  }
}

Detector detector_from_nexus(const DetectorDescription& description, PoniFile& poni) {
  const DetectorConfig& config = description.config;
  const bool named = names_a_file(description.name);
  if (!named && config.nexus_file.empty())
    fail("{}: NexusDetector needs a filename in Detector_config", description.name_place);
  if (!config.spline_file.empty())
    fail("{}: a NeXus detector cannot also have a spline", description.config_place);
  const std::string path =
      find_linked_file(named ? std::string(description.name) : config.nexus_file, "detector file",
                       named ? description.name_place : description.config_place, poni);
  Detector detector = read_nexus_detector(path, config.binning);
  if (!detector.full_shape) detector.full_shape = config.full_shape;
  note_overruled_grid(description, detector, poni);
  poni.linked_content += fingerprint(detector);
  return detector;
}

Detector detector_from_model(const DetectorDescription& description, PoniFile& poni) {
  const DetectorConfig& config = description.config;
  Detector detector = named_detector(description.name, description.name_place);
  if (!config.nexus_file.empty())
    fail("{}: only NexusDetector takes a filename", description.config_place);
  if (config.pixel1_m || config.pixel2_m) {
    const std::pair unbinned_m{detector.pixel1_m / static_cast<double>(detector.binning.rows),
                               detector.pixel2_m / static_cast<double>(detector.binning.columns)};
    const bool is_known = detector.set_pixel_size(config.pixel1_m.value_or(detector.pixel1_m),
                                                  config.pixel2_m.value_or(detector.pixel2_m));
    if (!is_known && unbinned_m.first > 0) detector.unbinned_pixel_m = unbinned_m;
  }
  if (config.full_shape) detector.full_shape = config.full_shape;
  if (config.module && detector.modules) detector.modules->module = *config.module;
  if (!config.spline_file.empty()) {
    const std::string path =
        find_linked_file(config.spline_file, "spline file", description.config_place, poni);
    const std::string text = read_text_file(path, "a spline file");
    detector.set_spline(parse_spline(text, path));
    note_overruled_grid(description, detector, poni);
    poni.linked_content += text;
  }
  // A file that has both the binning and the binned sizes must not be binned twice.
  const std::optional<Shape> implied = implied_binning(detector);
  if (implied && (config.binning ? config.binning != Shape{1, 1} : !detector.full_shape))
    detector.binning = *implied;
  if (config.binning) {
    detector.set_binning(*config.binning);
    detector.unbinned_pixel_m.reset();
  }
  return detector;
}

}  // namespace

Detector described_detector(const DetectorDescription& description, PoniFile& poni) {
  const bool nexus =
      names_a_file(description.name) || to_lower(description.name) == "nexusdetector";
  Detector detector =
      nexus ? detector_from_nexus(description, poni) : detector_from_model(description, poni);
  if (detector.pixel1_m == 0 || detector.pixel2_m == 0)
    fail("{}: gives neither a detector model nor both pixel sizes", poni.path);
  detector.orientation = description.config.orientation.value_or(detector.orientation);
  if (description.config.sensor) detector.sensor = description.config.sensor;
  return detector;
}

}  // namespace ringfold
