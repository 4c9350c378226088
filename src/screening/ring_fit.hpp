// Notices a geometry or a mask that was made for the frame flipped top to bottom.
#pragma once

#include <span>

#include "engine/pixel_rule.hpp"
#include "input/image.hpp"
#include "plan/make_plan.hpp"

namespace ringfold {

/// The scatter of √counts within rings as things are, over that with one thing flipped. It is near
/// 1 if the frames do not tell. Real calibrations give 1.7 or more if flipped.
struct RingFit {
  double over_flipped_geometry = 1;
  double over_flipped_mask = 1;
};

inline constexpr double kWorstRingFit = 1.35;

/// The mask is only tried the other way up if `tries_mask`.
RingFit fit_rings(std::span<const ImageView> frames, const Module& module,
                  const InvalidPixels& invalid, bool tries_mask);

}  // namespace ringfold
