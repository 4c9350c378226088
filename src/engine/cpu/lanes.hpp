// What a sweep over up to kLanes frames knows of each, besides the values in its tiles.
#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "codec/damaged_data.hpp"
#include "engine/cpu/tuning.hpp"
#include "engine/pixel_rule.hpp"
#include "engine/sums.hpp"
#include "input/frame.hpp"

namespace ringfold::cpu {

/// Frame i of a batch has bit i, and takes lane i.
using FrameBits = std::bitset<kLanes>;

/// The sums of a lane that is idle are empty.
using LaneTargets = std::array<BinSums<float>, kLanes>;

/// One tile of all lanes, as [pixel][lane]. A narrow one holds 16-bit counts. A wide one holds
/// floats, with the lanes' low words first and then their high ones.
struct TileValues {
  std::uint16_t* words;
  bool is_wide;

  [[nodiscard]] std::size_t pixel_words() const { return is_wide ? 2 * kLanes : kLanes; }
};

/// A valid pixel that its tile holds as 0.
struct ApartPixel {
  std::uint32_t pixel;
  double value;
};

/// Says which of 64 neighbouring pixels are in some bin.
struct PixelWord {
  std::size_t first;
  std::uint64_t binned;
  /// For the stack's sums, this counts the lanes in which each of the others is invalid.
  std::uint8_t* absent;
};

struct Lane {
  /// Null while the lane is idle.
  Frame* frame = nullptr;
  /// These are in some bin, and their tile holds 0. Both lists are in the order of the tiles.
  std::vector<std::uint32_t> invalid_pixels;
  std::vector<ApartPixel> apart;
  /// So many of those are apart because a narrow tile cannot hold them.
  std::size_t unfitting = 0;
  std::uint32_t suspects = 0;

  void begin(Frame* own);

  /// Runs `step` unless the lane is idle. Damage idles the lane, and leaves the others alone.
  template <class Step>
  void attempt(Step step) {
    if (frame == nullptr) return;
    try {
      step();
    } catch (const DamagedData& error) {
      frame->mark_damaged(error.what());
      frame = nullptr;
    }
  }

  void drop(const PixelWord& word, std::uint64_t invalid);

  /// Lists the `marked` pixels, which are no ordinary counts. `value_at` takes a bit's number.
  template <class T, class ValueAt>
  void sort_out(const PixelWord& word, std::uint64_t marked, const PixelRule<T>& rule,
                ValueAt value_at) {
    std::uint64_t invalid = 0;
    for (; marked != 0; marked &= marked - 1) {
      const auto bit = static_cast<std::size_t>(std::countr_zero(marked));
      const T value = value_at(bit);
      if (!rule.valid(value)) {
        invalid |= std::uint64_t{1} << bit;
        continue;
      }
      apart.push_back({static_cast<std::uint32_t>(word.first + bit), static_cast<double>(value)});
      ++unfitting;
      if ((word.binned >> bit & 1) != 0) suspects |= rule.suspicion(value);
    }
    drop(word, invalid);
  }
};

using Lanes = std::array<Lane, kLanes>;

}  // namespace ringfold::cpu
