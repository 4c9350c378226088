#include "engine/tile_runs.hpp"

namespace ringfold {

TileRuns group_by_bin(const Plan& plan, const TileArea& area, std::size_t longest_run) {
  const auto for_each_entry = [&](auto visit) {
    for (std::size_t row = 0; row < area.shape.rows; ++row) {
      for (std::size_t column = 0; column < area.shape.columns; ++column) {
        const auto place = static_cast<std::uint16_t>(row * area.buffer_row_pixels + column);
        for (const PlanEntry entry :
             plan.entries_of(area.first_pixel + row * plan.shape.columns + column)) {
          visit(entry.bin, TileEntry{place, entry.weight});
        }
      }
    }
  };
  return group_entries<TileEntry>(for_each_entry, longest_run);
}

}  // namespace ringfold
