// A part of the plan, regrouped by bin: the form from which each engine derives its layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/shape.hpp"
#include "plan/plan.hpp"

namespace ringfold {

/// A rectangle of pixels, and how it is laid out in a kernel's buffer.
struct TileArea {
  std::size_t first_pixel;
  Shape shape;
  std::size_t buffer_row_pixels;
};

struct TileEntry {
  /// The pixel's place in the buffer.
  std::uint16_t pixel;
  float weight;
};

/// Consecutive entries that go to one bin.
struct BinRun {
  std::uint32_t bin;
  std::uint32_t first;
  std::uint32_t count;
};

struct TileRuns {
  std::vector<TileEntry> entries;
  /// By bin.
  std::vector<BinRun> runs;
};

/// Kernels sum a run in float32, so `longest_run` bounds their rounding error. A bin with more
/// entries gets several runs.
TileRuns group_by_bin(const Plan& plan, const TileArea& area, std::size_t longest_run);

}  // namespace ringfold
