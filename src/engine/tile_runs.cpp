#include "engine/tile_runs.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace ringfold {
namespace {

template <class Visit>
void for_each_entry(const Plan& plan, const TileArea& area, Visit visit) {
  for (std::size_t row = 0; row < area.shape.rows; ++row) {
    for (std::size_t column = 0; column < area.shape.columns; ++column) {
      const auto place = static_cast<std::uint16_t>(row * area.buffer_row_pixels + column);
      for (const PlanEntry entry :
           plan.entries_of(area.first_pixel + row * plan.shape.columns + column)) {
        visit(place, entry);
      }
    }
  }
}

}  // namespace

TileRuns group_by_bin(const Plan& plan, const TileArea& area, std::size_t longest_run) {
  std::uint32_t first_bin = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t last_bin = 0;
  for_each_entry(plan, area, [&](std::uint16_t, PlanEntry entry) {
    first_bin = std::min(first_bin, entry.bin);
    last_bin = std::max(last_bin, entry.bin);
  });
  if (first_bin > last_bin) return {};

  // A counting sort: each cursor is first a bin's count, then where its next entry goes.
  std::vector<std::uint32_t> cursors(last_bin - first_bin + 1, 0);
  std::vector<std::uint32_t> bins;
  for_each_entry(plan, area, [&](std::uint16_t, PlanEntry entry) {
    if (cursors[entry.bin - first_bin]++ == 0) bins.push_back(entry.bin);
  });
  std::ranges::sort(bins);
  TileRuns tile;
  std::uint32_t total = 0;
  for (const std::uint32_t bin : bins) {
    for (std::uint32_t left = std::exchange(cursors[bin - first_bin], total); left > 0;) {
      const std::uint32_t count = std::min(left, static_cast<std::uint32_t>(longest_run));
      tile.runs.push_back({bin, total, count});
      total += count;
      left -= count;
    }
  }
  tile.entries.resize(total);
  for_each_entry(plan, area, [&](std::uint16_t place, PlanEntry entry) {
    tile.entries[cursors[entry.bin - first_bin]++] = {place, entry.weight};
  });
  return tile;
}

}  // namespace ringfold
