// Integrates frames that are already in memory: one pattern, laid out once and used many times.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/reduction.hpp"
#include "engine/scaling.hpp"
#include "input/frame_array.hpp"
#include "input/value_limits.hpp"

namespace ringfold {

/// Every pointer is to the same kind of memory.
struct ArrayTask {
  /// Of the plan's shape.
  FrameArray frames;
  /// float32, one for each frame, in place of Reduction::variance_image.
  std::optional<FrameArray> variances;

  /// [frame][bin]. Each may be null.
  float* intensity = nullptr;
  float* errors = nullptr;
  /// [frame][kind][bin], or null.
  float* sums = nullptr;
  ValueLimits limits{};
};

/// Any number of threads may use it at once. A frame's result does not depend on the others.
class ArrayEngine {
 public:
  virtual ~ArrayEngine() = default;

  /// For host memory. Returns the frames' kSuspect bits, and heeds an InterruptionScope.
  [[nodiscard]] virtual std::uint32_t integrate(const ArrayTask& task) const = 0;
};

}  // namespace ringfold
