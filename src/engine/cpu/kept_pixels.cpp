#include "engine/cpu/kept_pixels.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <tuple>
#include <utility>

#include "engine/cpu/gathered_bin.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cpu {

KeptSlots::KeptSlots(std::vector<std::uint64_t> plane) : plane_(std::move(plane)) {
  for (const std::uint64_t word : plane_)
    slots_before_.push_back(slots_before_.back() + static_cast<std::uint32_t>(std::popcount(word)));
}

std::uint32_t KeptSlots::slot_of(std::size_t pixel) const {
  const std::uint64_t before = *plane_from(pixel) & ((std::uint64_t{1} << pixel % kWordPixels) - 1);
  return slots_before_[pixel / kWordPixels] + static_cast<std::uint32_t>(std::popcount(before));
}

void KeptSlots::turn_into_slots(Buffer<std::uint32_t>& pixels) const {
  Buffer<std::uint32_t> slots(pixels.size() + kGatherPadding, 0);
  std::ranges::transform(pixels, slots.begin(),
                         [&](std::uint32_t pixel) { return slot_of(pixel); });
  pixels = std::move(slots);
}

void KeptPixels::begin(bool is_wide) {
  is_wide_ = is_wide;
  words_.clear();
  words_.resize(slots_.slots() * TileValues{nullptr, is_wide}.pixel_words());
}

void KeptPixels::add_tile(std::size_t tile, TileValues values, const Lanes& lanes) {
  if (words_.empty()) return;
  const std::size_t first = tile * kTilePixels;
  const std::size_t pixel_words = values.pixel_words();
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    // As the high word of a float, the mark makes it NaN.
    const auto mark = [&](std::size_t pixel) {
      if (pixel < first) return false;
      values.words[(pixel - first + 1) * pixel_words - kLanes + lane] = kUnkeptWord;
      return true;
    };
    const auto& [invalid, apart] = std::tie(lanes[lane].invalid_pixels, lanes[lane].apart);
    for (std::size_t i = invalid.size(); i > 0 && mark(invalid[i - 1]);) --i;
    for (std::size_t i = apart.size(); i > 0 && mark(apart[i - 1].pixel);) --i;
  }
  kernels_.keep_pixels(values, slots_.plane_from(first),
                       words_.data() + slots_.slot_of(first) * pixel_words);
}

void KeptPixels::list_patches(const Plan& plan, const BinMajorPlan& bins, const Lanes& lanes) {
  patches_.clear();
  for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
    if (lanes[lane].frame == nullptr) continue;
    for (const auto [pixel, value] : lanes[lane].apart) {
      for (const PlanEntry entry : plan.entries_of(pixel)) {
        const std::uint32_t* slots = bins.pixels.data() + bins.first_entry[entry.bin];
        const auto [first, end] = std::equal_range(
            slots, bins.pixels.data() + bins.first_entry[entry.bin + 1], slots_.slot_of(pixel));
        for (const std::uint32_t* own = first; own != end; ++own)
          patches_.push_back({entry.bin, lane, static_cast<std::uint32_t>(own - slots),
                              static_cast<float>(value)});
      }
    }
  }
  std::ranges::stable_sort(patches_, {}, &Patch::bin);
}

void KeptPixels::reduce(const Pattern& pattern, const BinMajorPlan& bins, const Lanes& lanes,
                        const LaneTargets& targets) {
  list_patches(*pattern.plan, bins, lanes);
  auto patch = patches_.begin();
  const TileValues kept{words_.data(), is_wide_};
  GatheredBin gathered(bins, pattern.statistic, kernels_, nullptr);
  for (std::size_t bin = 0; bin < pattern.plan->bins; ++bin) {
    const std::span slots(bins.pixels.data() + bins.first_entry[bin],
                          bins.pixels.data() + bins.first_entry[bin + 1]);
    if (slots.empty()) continue;
    // An odd number of cache lines spreads the rows over the cache's sets.
    const std::size_t row_words = round_up(slots.size(), 64) + 32;
    rows_.resize(kept.pixel_words() * row_words);
    raw_.resize(row_words);
    kernels_.gather_rows(kept, slots, row_words, rows_.data());
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (lanes[lane].frame == nullptr) continue;
      kernels_.widen_row(&rows_[lane * row_words],
                         is_wide_ ? &rows_[(kLanes + lane) * row_words] : nullptr,
                         {raw_.data(), slots.size()});
      for (; patch != patches_.end() && patch->bin == bin && patch->lane == lane; ++patch)
        raw_[patch->place_in_bin] = patch->value;
      gathered.reduce(bin, raw_.data(), targets[lane]);
    }
  }
}

}  // namespace ringfold::cpu
