// What a PONI file and the job's images say about each pixel of one geometry's frames.
#pragma once

#include <string>
#include <vector>

#include "pipeline/settings.hpp"
#include "plan/make_plan.hpp"

namespace ringfold {

/// What is gathered on the way.
struct Findings {
  /// The files that were read.
  Links links;
  std::vector<std::string> warnings;
};

/// What the frames say of themselves.
struct FrameFacts {
  /// For messages.
  std::string name;
  Shape shape;
  /// Empty if they exclude nothing.
  std::vector<std::uint8_t> mask{};
};

/// Refuses a PONI file or an image that was made for frames of another shape. The module's mask
/// combines the detector's gaps, the inputs' own masks and the user's. Its dark is a whole row's.
Module calibrate(const Settings& settings, const ModuleSettings& own, const FrameFacts& frames,
                 Findings& findings);

/// Refuses a stack of several. A mask's unwritten parts read as its fill value.
Image read_single_image(const InputName& input, std::string_view role, Links& links);

/// For Reduction::variance_image. Refuses one without a usable pixel.
std::shared_ptr<const Buffer<float>> variance_image(const Image& image, const std::string& name);

}  // namespace ringfold
