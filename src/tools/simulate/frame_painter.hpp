// Draws the frames of a synthetic workload.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "geometry/geometry.hpp"
#include "platform/buffer.hpp"
#include "tools/simulate/workloads.hpp"

namespace ringfold {

class FramePainter {
 public:
  /// After this many frames the liquid's pixels repeat.
  static constexpr std::size_t kLiquidPeriod = 500;

  FramePainter(const Workload& workload, const Geometry& geometry, Shape shape, std::uint64_t seed,
               std::size_t threads);

  /// The frame depends on the seed and the index alone. Any thread may call this.
  [[nodiscard]] Bytes paint(std::size_t index) const;

 private:
  [[nodiscard]] std::vector<std::uint32_t> draw_counts(std::size_t index) const;

  Workload workload_;
  std::uint64_t seed_;
  std::vector<float> mean_counts_;
  std::vector<std::uint8_t> gaps_;
  std::vector<std::uint32_t> liquid_counts_;
};

}  // namespace ringfold
