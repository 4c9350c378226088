// All that decides what an engine makes of a frame.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/pixel_rule.hpp"
#include "engine/statistic.hpp"
#include "plan/plan.hpp"
#include "platform/buffer.hpp"

namespace ringfold {

/// One of a job's outputs.
struct Pattern {
  std::shared_ptr<const Plan> plan;
  Statistic statistic;

  [[nodiscard]] std::size_t sum_count() const { return statistic.sum_kinds() * plan->bins; }
  /// What each bin's variance is raised to when it becomes an error. Empty if there is no floor.
  [[nodiscard]] std::span<const float> least_variances() const {
    if (!statistic.has_photon_floor() || statistic.has_quantile_errors()) return {};
    return plan->photon_variance;
  }
};

struct GeometryPart {
  Shape shape;
  InvalidPixels invalid_pixels;
};

struct Reduction {
  /// At least one, and all for frames of one shape.
  std::vector<Pattern> patterns;
  InvalidPixels invalid_pixels;
  /// For ErrorModel::variance, one of these two: an image for all frames, or float32 frames that
  /// are twice as tall as the plans say, with each pixel's variance in the lower half.
  std::shared_ptr<const Buffer<float>> variance_image;
  bool frames_carry_variance = false;
  bool stack_stats = false;
  /// If there are any, every frame is a Composition of one ingredient for each, from the top down.
  std::vector<GeometryPart> parts;

  [[nodiscard]] Shape shape() const { return patterns.front().plan->shape; }
  /// The values in a frame as it arrives.
  [[nodiscard]] std::size_t frame_values() const {
    return shape().pixels() * (frames_carry_variance ? 2 : 1);
  }

  /// Where a pattern's sums begin among those of a frame.
  [[nodiscard]] std::size_t first_sum(std::size_t pattern) const {
    std::size_t first = 0;
    for (std::size_t i = 0; i < pattern; ++i) first += patterns[i].sum_count();
    return first;
  }
  [[nodiscard]] std::size_t sums_per_frame() const { return first_sum(patterns.size()); }

  /// Null if there is none. `pixels` is the decoded frame.
  [[nodiscard]] const float* variance_of(ByteView pixels) const {
    if (frames_carry_variance)
      return reinterpret_cast<const float*>(pixels.data()) + shape().pixels();
    return variance_image ? variance_image->data() : nullptr;
  }
};

}  // namespace ringfold
