// The images that go with a job's frames: masks, darks, flats and the like.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/image.hpp"

namespace ringfold {

/// Holds what a mask's file says about how it is to be read.
struct MaskConventions {
  /// Its header says that 0 excludes a pixel.
  bool is_inverted = false;
  /// Dioptas shows frames flipped top to bottom, and saves its own kind of mask as it shows it.
  bool is_from_dioptas = false;
  /// It is from a program that flips frames, so it may be upside down.
  bool may_be_flipped = false;
};

MaskConventions conventions_of_mask(const InputName& input);

/// Refuses a stack of several. A mask's unwritten parts read as its fill value.
Image read_single_image(const InputName& input, std::string_view role, Links& links);

/// Returns the mean of all the images, in float32. `role` is "dark", "flat" or "absorption". Unless
/// `keeps_markers`, markers are left out of the mean, and a pixel that has nothing else is NaN.
Image read_mean_image(const std::vector<InputName>& inputs, std::string_view role,
                      bool keeps_markers, Links& links);

/// Converts an image for Reduction::variance_image, and refuses one without a usable pixel.
std::shared_ptr<const Buffer<float>> variance_image(const Image& image, const std::string& name);

}  // namespace ringfold
