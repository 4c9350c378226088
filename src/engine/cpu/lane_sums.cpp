#include "engine/cpu/lane_sums.hpp"

#include <algorithm>
#include <utility>

namespace ringfold::cpu {

LaneSums::LaneSums(const Pattern& pattern, const TileLayout& tiles, const BinConstants& constants)
    : plan_(*pattern.plan), statistic_(pattern.statistic), tiles_(tiles), constants_(constants) {}

void LaneSums::clear() {
  signal_.assign(plan_.bins * kLanes, 0.0);
  if (statistic_.has_errors()) variance_.assign(plan_.bins * kLanes, 0.0);
}

void LaneSums::add_tile(const Kernels& kernels, std::size_t tile, const std::uint16_t* counts) {
  kernels.accumulate_tile(tiles_[tile], counts, statistic_.variance_floor(), signal_.data(),
                          variance_.empty() ? nullptr : variance_.data());
}

bool LaneSums::add_count(std::size_t lane, std::size_t pixel, double count) {
  const double above_floor = std::max(count - statistic_.variance_floor(), 0.0);
  for (const PlanEntry entry : plan_.entries_of(pixel)) {
    const double weight = entry.weight;
    const std::size_t slot = entry.bin * kLanes + lane;
    signal_[slot] += weight * count;
    if (!variance_.empty()) variance_[slot] += weight * weight * above_floor;
  }
  return !plan_.entries_of(pixel).empty();
}

void LaneSums::collect(std::span<const BinSums<float>, kLanes> sums) const {
  // So many bins of all lanes stay in L1 while each lane is picked out of them.
  constexpr std::size_t kBlockBins = 128;
  for (std::size_t first = 0; first < plan_.bins; first += kBlockBins) {
    const std::size_t end = std::min(first + kBlockBins, plan_.bins);
    const auto complete = [&](const double* lane, std::size_t kind, std::span<float> target) {
      const std::span<const double> whole = constants_.whole(kind);
      for (std::size_t bin = first; bin < end; ++bin)
        target[bin] = static_cast<float>(lane[bin * kLanes] + whole[bin]);
    };
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (sums[lane].signal.empty()) continue;
      complete(&signal_[lane], kSignal, sums[lane].signal);
      if (!variance_.empty()) complete(&variance_[lane], kVariance, sums[lane].variance);
      const std::span<const double> normalization = constants_.whole(kNormalization);
      for (std::size_t bin = first; bin < end; ++bin)
        sums[lane].normalization[bin] = static_cast<float>(normalization[bin]);
    }
  }
}

void LaneSums::leave_out(std::size_t lane, std::span<const std::uint32_t> pixels,
                         const BinSums<float>& sums) {
  if (pixels.empty()) return;
  lost_.resize(plan_.bins);
  has_lost_.resize(plan_.bins);
  std::vector<std::uint32_t> bins;
  for (const std::uint32_t pixel : pixels) {
    constants_.add_pixel(pixel, lost_);
    for (const PlanEntry entry : plan_.entries_of(pixel)) {
      if (!has_lost_[entry.bin]) bins.push_back(entry.bin);
      has_lost_[entry.bin] = true;
    }
  }
  for (const std::uint32_t bin : bins) {
    has_lost_[bin] = false;
    const ConstantTerms lost = std::exchange(lost_[bin], {});
    const auto total = [&](double counted, std::size_t kind) {
      return static_cast<float>(counted + constants_.remaining(bin, kind, lost));
    };
    const std::size_t slot = bin * kLanes + lane;
    sums.signal[bin] = total(signal_[slot], kSignal);
    sums.normalization[bin] = total(0, kNormalization);
    if (!variance_.empty()) sums.variance[bin] = total(variance_[slot], kVariance);
  }
}

}  // namespace ringfold::cpu
