// What a PONI file and the job's images say about each pixel of one geometry's frames.
#pragma once

#include <string>
#include <vector>

#include "job/settings.hpp"
#include "job/side_images.hpp"
#include "plan/make_plan.hpp"
#include "screening/frame_sample.hpp"

namespace ringfold {

/// Collects the files and the warnings that turn up while a scan is opened.
struct Findings {
  /// These files were read.
  Links links;
  std::vector<std::string> warnings;
  /// These masks were taken as they are, but come from programs that flip frames.
  std::vector<std::string> doubtful_masks{};
};

/// Holds what the inputs say about their own frames.
struct FrameFacts {
  /// Messages call the frames this.
  std::string name;
  Shape shape;
  /// This is empty if the inputs exclude no pixel.
  std::vector<std::uint8_t> mask{};
  /// This is looked for only if the job needs it.
  std::optional<Sensor> sensor{};
};

/// Refuses a PONI file or an image that was made for frames of another shape. The module's mask
/// combines the detector's gaps, the inputs' own masks and the user's. Its dark is a whole row's.
Module calibrate(const Settings& settings, const ModuleSettings& own, const FrameFacts& frames,
                 Findings& findings);

/// Tells whether the frames may have gaps that neither the detector's model nor a marker shows.
bool looks_for_blank_gaps(const Settings& settings, const ModuleSettings& own);

/// Refuses a PONI file or a mask that fits the sample far better when it is flipped. Returns
/// whether the sample shows that the geometry is the right way up.
bool check_orientation(const Settings& settings, const ModuleSettings& own, const Module& module,
                       const Findings& findings, const FrameSample& sample,
                       const std::string& frames_name);

}  // namespace ringfold
