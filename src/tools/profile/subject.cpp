#include "tools/profile/subject.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "input/frame_set.hpp"
#include "job/protection.hpp"
#include "job/scan_list.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"
#include "tools/simulate/simulate.hpp"

namespace ringfold::profile {
namespace {

constexpr const char* kWorkload = "liquid";
constexpr std::size_t kDistinctFrames = 16;
constexpr const char* kStandInName = "the stand-in geometry";

/// The beam meets the middle, from as far away as the detector is wide.
PoniFile centred_geometry(Shape shape) {
  constexpr double kPixelM = 1e-4;
  const double height_m = kPixelM * static_cast<double>(shape.rows);
  const double width_m = kPixelM * static_cast<double>(shape.columns);
  return parse_poni(fmt::format("PixelSize1: {0}\nPixelSize2: {0}\nDistance: {1}\nPoni1: {2}\n"
                                "Poni2: {3}\nRot1: 0\nRot2: 0\nRot3: 0\nWavelength: 1e-10\n",
                                kPixelM, width_m, height_m / 2, width_m / 2),
                    kStandInName);
}

/// Returns the pixels that hold a marker in the first frame, or null if the frame does not tell. A
/// named detector would have its gaps masked, and unmasked they would each take the engines' slow
/// path.
std::shared_ptr<const std::vector<std::uint8_t>> guess_gaps(FrameSet& frames) {
  if (frames.size() == 0) return nullptr;
  Frame frame = frames.frame(0);
  Image image{frames.shape(), frame.type, Bytes(frames.shape().pixels() * pixel_bytes(frame.type))};
  if (!load_pixels(frame, image.pixels)) return nullptr;
  std::vector<std::uint8_t> gaps;
  visit_pixel_type(image.type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>({});
    gaps = image.select([&](auto value) {
      return !rule.valid(static_cast<T>(value)) || rule.suspicion(static_cast<T>(value)) != 0;
    });
  });
  if (2 * static_cast<std::size_t>(std::ranges::count(gaps, 1)) > gaps.size()) return nullptr;
  return std::make_shared<const std::vector<std::uint8_t>>(std::move(gaps));
}

void fit_stand_in(Subject& subject) {
  ModuleSettings& module = subject.settings.modules.front();
  FrameSet frames(expand_inputs(module.files.inputs), frame_set_options(subject.settings.options));
  module.poni = centred_geometry(frames.shape());
  module.poni.geometry.detector.mask = guess_gaps(frames);
  subject.notes.emplace_back(
      "without --poni, a flat detector with the beam in its middle stands in, so integrating may "
      "go at another rate than with the real geometry");
}

void choose_longest_scan(Subject& subject) {
  ScanList list(subject.settings);
  const std::vector<Scan> scans = list.look();
  Links found;
  for (const std::string& file : list.found().files) found.add(file, false);
  protect_inputs(subject.settings, {}, {&found});
  const Scan& longest = *std::ranges::max_element(
      scans, {}, [](const Scan& scan) { return std::pair(scan.error.empty(), scan.rows); });
  if (scans.size() > 1) {
    subject.notes.push_back(
        fmt::format("of the {} found, the longest is measured", count_of(scans.size(), "scan")));
  }
  if (!longest.error.empty()) throw Error(longest.error);
  Settings own = settings_for(subject.settings, longest);
  own.options.report = subject.settings.options.report;
  subject.settings = std::move(own);
}

bool names_scans(const Settings& settings) {
  return settings.modules.size() == 1 &&
         (settings.options.detector ||
          std::ranges::any_of(expand_inputs(settings.modules.front().files.inputs),
                              [](const InputName& input) {
                                std::error_code absent;
                                return std::filesystem::is_directory(input.path, absent);
                              }));
}

}  // namespace

Subject choose_subject(JobOptions options, const std::filesystem::path& scratch,
                       std::size_t simulated_frames) {
  Subject subject;
  const bool has_geometry =
      options.poni || options.config || options.job || !options.geometries.empty();
  subject.simulated = options.inputs.empty() && options.geometries.empty() && !options.job;
  if (subject.simulated && has_geometry)
    fail<UsageError>("--poni and --config need an INPUT; the simulated stack has its own geometry");

  const std::optional<std::string> report = options.report;
  // Nothing is written there. A folder lets an input hold several scans.
  options.output = scratch / "results/";
  Attachments attachments;
  if (!has_geometry) {
    options.poni = kStandInName;
    attachments.geometries.emplace(kStandInName, centred_geometry({1, 1}));
  }
  if (subject.simulated) options.inputs = {scratch};
  // This refuses wrong options before the stack is simulated.
  Settings& settings = subject.settings = read_settings(std::move(options), std::move(attachments));
  // A job file's report and shard belong to the real job.
  settings.options.report = report;
  settings.shard.reset();

  if (subject.simulated) {
    const SimulatedFiles files =
        simulate({kWorkload, scratch, simulated_frames, kDistinctFrames, std::nullopt});
    settings.modules.front().files.inputs = {files.stack};
    settings.modules.front().poni = read_poni(files.poni);
    settings.modules.front().invalid_pixels.markers =
        settings.modules.front().poni.geometry.detector.markers;
    return subject;
  }
  if (names_scans(settings)) choose_longest_scan(subject);
  if (!has_geometry) fit_stand_in(subject);
  return subject;
}

}  // namespace ringfold::profile
