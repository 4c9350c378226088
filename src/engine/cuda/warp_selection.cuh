// A warp finds the pixel at a weighted rank of a bin, in two or three passes and without sorting.
//
// It keeps a sample of the remaining candidates on chip. Two pivots from the sample enclose the
// rank with a margin, and a pass over the bin weighs what lies below and between them. Once all the
// candidates fit on chip, the same step goes on there without a margin.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/bin_statistics.hpp"
#include "engine/cuda/warp.cuh"

namespace ringfold::cuda {

struct CandidateList {
  static constexpr unsigned kCapacity = 384;

  SortKey keys[kCapacity];
  std::uint32_t shares[kCapacity];
};

/// `Bin` offers `count()` and `for_each_key(step, visit)`. That calls
/// `visit(is_pixel, key, share)` on the whole warp, for every `step`th place.
template <class Bin>
class WarpSelection {
 public:
  __device__ WarpSelection(const Bin& bin, std::uint64_t total_share, CandidateList& list)
      : bin_(bin), list_(list), after_(total_share), candidates_(bin.count()) {}

  __device__ __forceinline__ RankedPixel first_reaching(std::uint64_t share) {
    const unsigned step =
        candidates_ <= CandidateList::kCapacity ? 1 : candidates_ / kSampleSize + 1;
    __syncwarp();
    bin_.for_each_key(step, [&](bool is_pixel, SortKey key, std::uint32_t own_share) {
      append(is_pixel, key, own_share);
    });
    is_complete_ = step == 1;
    for (;;) {
      __syncwarp();
      const Bracket bracket = choose_bracket(share);
      const Weighing found = weigh(bracket);
      const std::uint64_t before_low = before_ + found.below;
      const std::uint64_t after_low = before_low + bracket.low.share;
      const std::uint64_t before_high = after_low + found.between;
      const std::uint64_t after_high = before_high + bracket.high.share;
      if (share <= before_low) {
        narrow(lowest_, before_, bracket.low.key, before_low, found.candidates_below);
        forget_list();
      } else if (share <= after_low) {
        return {bracket.low.key, before_low, after_low};
      } else if (share <= before_high) {
        narrow(bracket.low.key, after_low, bracket.high.key, before_high, found.candidates_between);
      } else if (share <= after_high) {
        return {bracket.high.key, before_high, after_high};
      } else {
        narrow(bracket.high.key, after_high, highest_, after_,
               candidates_ - found.candidates_below - found.candidates_between);
        forget_list();
      }
    }
  }

 private:
  /// A sample of this size seldom overflows the list.
  static constexpr unsigned kSampleSize = 320;
  /// This share of a sample's weight is about two standard deviations of its median's rank.
  static constexpr float kMargin = 0.06F;

  /// One that only stands for an end of the candidates has no share.
  struct Pivot {
    SortKey key;
    std::uint32_t share;
  };

  struct Bracket {
    Pivot low;
    Pivot high;
  };

  struct Weighing {
    std::uint64_t below = 0;
    std::uint64_t between = 0;
    unsigned candidates_below = 0;
    unsigned candidates_between = 0;
  };

  __device__ __forceinline__ void append(bool is_taken, SortKey key, std::uint32_t share) {
    const unsigned takers = __ballot_sync(kWholeWarp, is_taken);
    const unsigned place = listed_ + __popc(takers & ((1U << own_lane()) - 1));
    if (is_taken && place < CandidateList::kCapacity) {
      list_.keys[place] = key;
      list_.shares[place] = share;
    }
    listed_ += __popc(takers);
  }

  __device__ __forceinline__ void narrow(SortKey lowest, std::uint64_t before, SortKey highest,
                                         std::uint64_t after, unsigned candidates) {
    lowest_ = lowest;
    before_ = before;
    highest_ = highest;
    after_ = after;
    candidates_ = candidates;
  }

  /// The next pass then only draws a new sample.
  __device__ __forceinline__ void forget_list() {
    listed_ = 0;
    is_complete_ = false;
  }

  /// Each thread ranks one listed candidate. The nearest two beyond the margin are the pivots.
  __device__ __forceinline__ Bracket choose_bracket(std::uint64_t share) {
    expected_between_ = static_cast<float>(candidates_);
    if (listed_ == 0) return {{lowest_, 0}, {highest_, 0}};
    const unsigned place = own_lane() * listed_ / kWarpThreads;
    const Pivot own{list_.keys[place], list_.shares[place]};
    std::uint64_t below = 0;
#pragma unroll 4
    for (unsigned i = 0; i < listed_; ++i) below += list_.keys[i] < own.key ? list_.shares[i] : 0;

    bool is_low = before_ + below < share;
    bool is_high = !is_low;
    float position = 0;
    if (!is_complete_) {
      std::uint64_t total = 0;
      for (unsigned i = own_lane(); i < listed_; i += kWarpThreads) total += list_.shares[i];
      const std::uint64_t middle = below + own.share / 2;
      position = static_cast<float>(middle) / static_cast<float>(warp_sum(total));
      const float due = static_cast<float>(share - before_) / static_cast<float>(after_ - before_);
      // Without any pivot, no candidate would ever go.
      const bool is_clear = fabsf(position - due) > kMargin;
      const bool may_be_pivot = __ballot_sync(kWholeWarp, is_clear) == 0 || is_clear;
      is_low = may_be_pivot && position <= due;
      is_high = may_be_pivot && position > due;
    }
    expected_between_ *= warp_min(is_high ? position : 1.0F) - warp_max(is_low ? position : 0.0F);
    const SortKey low = warp_max(is_low ? own.key : lowest_);
    const SortKey high = warp_min(is_high ? own.key : highest_);
    return {{low, warp_max(own.key == low ? own.share : 0)},
            {high, warp_max(own.key == high ? own.share : 0)}};
  }

  /// Also lists the candidates between the pivots, or a sample of them.
  __device__ __forceinline__ Weighing weigh(const Bracket& bracket) {
    const bool takes_all = is_complete_ || expected_between_ <= CandidateList::kCapacity;
    const auto last_lot =
        takes_all ? ~0U : static_cast<std::uint32_t>(0x1p32F * kSampleSize / expected_between_);
    salt_ += 0x632BE5ABU;
    Weighing own;
    const auto visit = [&](bool is_pixel, SortKey key, std::uint32_t share) {
      const bool is_below = is_pixel && key > lowest_ && key < bracket.low.key;
      const bool is_between = is_pixel && key > bracket.low.key && key < bracket.high.key;
      own.below += is_below ? share : 0;
      own.between += is_between ? share : 0;
      own.candidates_below += is_below ? 1 : 0;
      own.candidates_between += is_between ? 1 : 0;
      const std::uint32_t lot = static_cast<std::uint32_t>(key) * 0x9E3779B1U + salt_;
      append(is_between && lot <= last_lot, key, share);
    };
    const unsigned listed = listed_;
    listed_ = 0;
    __syncwarp();
    if (is_complete_) {
      for (unsigned first = 0; first < listed; first += kWarpThreads) {
        const unsigned place = std::min(first + own_lane(), listed - 1);
        const Pivot candidate{list_.keys[place], list_.shares[place]};
        __syncwarp();
        visit(first + own_lane() < listed, candidate.key, candidate.share);
      }
    } else {
      bin_.for_each_key(1, visit);
    }
    const Weighing all{warp_sum(own.below), warp_sum(own.between), warp_sum(own.candidates_below),
                       warp_sum(own.candidates_between)};
    listed_ = std::min(listed_, unsigned{CandidateList::kCapacity});
    is_complete_ = listed_ == all.candidates_between;
    return all;
  }

  const Bin& bin_;
  CandidateList& list_;
  /// The candidates' keys lie strictly between these two, which no pixel has at first.
  SortKey lowest_ = 0;
  SortKey highest_ = ~SortKey{0};
  /// These are the running totals of the shares, before and after all candidates.
  std::uint64_t before_ = 0;
  std::uint64_t after_;
  /// There are at most so many.
  unsigned candidates_;
  unsigned listed_ = 0;
  bool is_complete_ = false;
  float expected_between_ = 0;
  /// With this, each pass draws another sample.
  std::uint32_t salt_ = 0;
};

}  // namespace ringfold::cuda
