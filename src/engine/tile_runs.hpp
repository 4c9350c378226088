// A part of the plan, regrouped by bin: the form from which each engine derives its layout.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "plan/plan.hpp"
#include "platform/shape.hpp"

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

template <class Entry>
struct Grouped {
  std::vector<Entry> entries;
  /// By bin.
  std::vector<BinRun> runs;
};

using TileRuns = Grouped<TileEntry>;

/// Kernels sum a run in float32, so `longest_run` bounds their rounding error. A bin with more
/// entries gets several runs.
TileRuns group_by_bin(const Plan& plan, const TileArea& area, std::size_t longest_run);

/// The same for any entries. `for_each(visit)` calls `visit(bin, entry)` for each, always in the
/// same order.
template <class Entry, class ForEach>
Grouped<Entry> group_entries(ForEach for_each, std::size_t longest_run) {
  std::uint32_t first_bin = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t last_bin = 0;
  for_each([&](std::uint32_t bin, Entry) {
    first_bin = std::min(first_bin, bin);
    last_bin = std::max(last_bin, bin);
  });
  if (first_bin > last_bin) return {};

  // A counting sort: each cursor is first a bin's count, then where its next entry goes.
  std::vector<std::uint32_t> cursors(last_bin - first_bin + 1, 0);
  std::vector<std::uint32_t> bins;
  for_each([&](std::uint32_t bin, Entry) {
    if (cursors[bin - first_bin]++ == 0) bins.push_back(bin);
  });
  std::ranges::sort(bins);
  Grouped<Entry> grouped;
  std::uint32_t total = 0;
  for (const std::uint32_t bin : bins) {
    for (std::uint32_t left = std::exchange(cursors[bin - first_bin], total); left > 0;) {
      const std::uint32_t count = std::min(left, static_cast<std::uint32_t>(longest_run));
      grouped.runs.push_back({bin, total, count});
      total += count;
      left -= count;
    }
  }
  grouped.entries.resize(total);
  for_each(
      [&](std::uint32_t bin, Entry entry) { grouped.entries[cursors[bin - first_bin]++] = entry; });
  return grouped;
}

}  // namespace ringfold
