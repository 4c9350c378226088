#include "engine/cpu/lane_sums.hpp"

#include <algorithm>
#include <utility>

namespace ringfold::cpu {
namespace {

/// So many bins of all lanes stay in L1 while each lane is picked out of them.
constexpr std::size_t kBlockBins = 128;

/// Passes over what lies beyond the end.
template <class Number>
void prefetch_for_writing(std::span<Number> values, std::size_t first, std::size_t count) {
  const std::size_t end = std::min(first + count, values.size());
  for (std::size_t i = first; i < end; i += kCacheLineBytes / sizeof(Number))
    __builtin_prefetch(&values[i], 1, 2);
}

}  // namespace

LaneSums::LaneSums(const Pattern& pattern, const TileLayout& tiles, const BinConstants& constants)
    : plan_(*pattern.plan), statistic_(pattern.statistic), tiles_(tiles), constants_(constants) {}

void LaneSums::clear() {
  if (std::exchange(is_clear_, false)) return;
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
      // A pixel's entries often end in the next cache line.
      const auto ahead = plan_.entries_of(pixels[i + kLookAhead].pixel);
      __builtin_prefetch(ahead.data());
      __builtin_prefetch(ahead.data() + ahead.size());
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

void LaneSums::prefetch_block(std::size_t first_bin, std::size_t lane,
                              const BinSums<float>& target) {
  for (Buffer<double>* sums : {&signal_, &variance_})
    prefetch_for_writing(std::span(*sums), first_bin * kLanes + lane * kBlockBins, kBlockBins);
  for (std::size_t kind = 0; kind < statistic_.sum_kinds(); ++kind)
    prefetch_for_writing(target.kind(kind), first_bin, kBlockBins);
}

void LaneSums::clear_bins(std::size_t first_bin, std::size_t end_bin) {
  const std::size_t count = (end_bin - first_bin) * kLanes;
  std::fill_n(&signal_[first_bin * kLanes], count, 0.0);
  if (!variance_.empty()) std::fill_n(&variance_[first_bin * kLanes], count, 0.0);
}

void LaneSums::collect(const Lanes& lanes, const LaneTargets& targets) {
  const auto for_each_busy = [&](auto step) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (lanes[lane].frame != nullptr) step(lane);
    }
  };
  for_each_busy([&](std::size_t lane) { add_apart(lane, lanes[lane].apart); });
  // Clearing bins while they are in L1 saves a trip to memory, but invalid pixels need them again.
  is_clear_ = true;
  for_each_busy([&](std::size_t lane) { is_clear_ &= lanes[lane].invalid_pixels.empty(); });
  for (std::size_t first = 0; first < plan_.bins; first += kBlockBins) {
    const std::size_t end = std::min(first + kBlockBins, plan_.bins);
    for_each_busy([&](std::size_t lane) {
      prefetch_block(end, lane, targets[lane]);
      constants_.complete(counted(lane), first, end, targets[lane]);
    });
    if (is_clear_) clear_bins(first, end);
  }
  for_each_busy([&](std::size_t lane) {
    constants_.leave_out(lanes[lane].invalid_pixels, counted(lane), targets[lane], lost_);
  });
}

CountedSums LaneSums::counted(std::size_t lane) const {
  return {&signal_[lane], variance_.empty() ? nullptr : &variance_[lane], kLanes};
}

}  // namespace ringfold::cpu
