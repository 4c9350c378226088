#include "engine/cpu/lane_sums.hpp"

#include <algorithm>

namespace ringfold::cpu {

LaneSums::LaneSums(const Pattern& pattern, const TileLayout& tiles, const BinConstants& constants)
    : plan_(*pattern.plan), statistic_(pattern.statistic), tiles_(tiles), constants_(constants) {}

void LaneSums::clear() {
  signal_.assign(plan_.bins * kLanes, 0.0);
  if (statistic_.has_errors()) variance_.assign(plan_.bins * kLanes, 0.0);
}

void LaneSums::add_tile(const Kernels& kernels, std::size_t tile, TileValues values) {
  kernels.accumulate_tile(tiles_[tile], values, statistic_.variance_floor(), signal_.data(),
                          variance_.empty() ? nullptr : variance_.data());
}

void LaneSums::add_apart(std::size_t lane, std::span<const ApartPixel> pixels) {
  // Each pixel needs two loads from memory, and the second depends on the first.
  constexpr std::size_t kLookAhead = 40;
  const double floor = statistic_.variance_floor();
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (i + 2 * kLookAhead < pixels.size()) {
      __builtin_prefetch(&plan_.first_entry[pixels[i + 2 * kLookAhead].pixel]);
      __builtin_prefetch(plan_.entries_of(pixels[i + kLookAhead].pixel).data());
    }
    const auto [pixel, count] = pixels[i];
    const double above_floor = std::max(count - floor, 0.0);
    for (const PlanEntry entry : plan_.entries_of(pixel)) {
      const double weight = entry.weight;
      const std::size_t slot = entry.bin * kLanes + lane;
      signal_[slot] += weight * count;
      if (!variance_.empty()) variance_[slot] += weight * weight * above_floor;
    }
  }
}

void LaneSums::collect(const Lanes& lanes, const LaneTargets& targets) {
  const auto for_each_busy = [&](auto step) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (lanes[lane].frame != nullptr) step(lane);
    }
  };
  for_each_busy([&](std::size_t lane) { add_apart(lane, lanes[lane].apart); });
  // So many bins of all lanes stay in L1 while each lane is picked out of them.
  constexpr std::size_t kBlockBins = 128;
  for (std::size_t first = 0; first < plan_.bins; first += kBlockBins) {
    const std::size_t end = std::min(first + kBlockBins, plan_.bins);
    for_each_busy(
        [&](std::size_t lane) { constants_.complete(counted(lane), first, end, targets[lane]); });
  }
  for_each_busy([&](std::size_t lane) {
    constants_.leave_out(lanes[lane].invalid_pixels, counted(lane), targets[lane], lost_);
  });
}

CountedSums LaneSums::counted(std::size_t lane) const {
  return {&signal_[lane], variance_.empty() ? nullptr : &variance_[lane], kLanes};
}

}  // namespace ringfold::cpu
