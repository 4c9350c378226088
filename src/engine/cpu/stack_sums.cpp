#include "engine/cpu/stack_sums.hpp"

#include <algorithm>
#include <utility>

#include "engine/cpu/tuning.hpp"
#include "platform/arithmetic.hpp"
#include "platform/limits.hpp"

namespace ringfold::cpu {

StackSums::StackSums(std::size_t pixels)
    : pixels_(pixels), counted_(divide_up(pixels, kTilePixels)), tile_locks_(counted_.size()) {
  for (CountedTile& tile : counted_) tile = {};
}

template <class Add>
void StackSums::for_each_tile(Add add) {
  {
    // Most jobs take the sums once, and should not pay for a second set.
    const std::scoped_lock lock(making_);
    sums_.resize(pixels_);
  }
  for (std::size_t tile = 0; tile < tile_locks_.size(); ++tile) {
    const std::scoped_lock lock(tile_locks_[tile]);
    add(tile * kTilePixels, std::min((tile + 1) * kTilePixels, pixels_));
  }
}

void StackSums::add(std::span<const TileTotals> tiles, const Lanes& lanes) {
  static_assert(limits::kFrames <= std::numeric_limits<std::uint32_t>::max());
  const auto frames = static_cast<std::uint32_t>(
      std::ranges::count_if(lanes, [](const Lane& lane) { return lane.frame != nullptr; }));
  std::array<std::size_t, kLanes> next_invalid{};
  std::array<std::size_t, kLanes> next_apart{};
  for_each_tile([&](std::size_t first, std::size_t end) {
    CountedTile& all = counted_[first / kTilePixels];
    const TileTotals& more = tiles[first / kTilePixels];
    for (std::size_t i = 0; i < end - first; ++i) {
      all.squares[i] += more.squares[i];
      all.sum[i] += more.sum[i];
      all.frames[i] += frames - more.absent[i];
      all.largest[i] = std::max(all.largest[i], more.largest[i]);
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const std::vector<std::uint32_t>& invalid = lanes[lane].invalid_pixels;
      for (std::size_t& i = next_invalid[lane]; i < invalid.size() && invalid[i] < end; ++i)
        --all.frames[invalid[i] - first];
      const std::vector<ApartPixel>& apart = lanes[lane].apart;
      for (std::size_t& i = next_apart[lane]; i < apart.size() && apart[i].pixel < end; ++i) {
        --all.frames[apart[i].pixel - first];
        sums_[apart[i].pixel].add(apart[i].value);
      }
    }
  });
}

std::vector<PixelSums> StackSums::take() {
  const auto widened = [](std::uint64_t whole) {
    WideSum sum{static_cast<double>(whole & 0xFFFFFFFF00000000)};
    sum.add(static_cast<double>(whole & 0xFFFFFFFF));
    return sum;
  };
  for_each_tile([&](std::size_t first, std::size_t end) {
    CountedTile& tile = counted_[first / kTilePixels];
    for (std::size_t i = 0; i < end - first; ++i) {
      sums_[first + i].add({.sum = widened(tile.sum[i]),
                            .squares = widened(tile.squares[i]),
                            .largest = static_cast<double>(tile.largest[i]),
                            .count = tile.frames[i]});
    }
    tile = {};
  });
  return std::exchange(sums_, {});
}

void StackSums::add(PixelType type, ByteView pixels, const InvalidPixels& invalid) {
  visit_pixel_type(type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>(invalid);
    const auto* values = reinterpret_cast<const T*>(pixels.data());
    for_each_tile([&](std::size_t first, std::size_t end) {
      for (std::size_t pixel = first; pixel < end; ++pixel) {
        if (rule.valid(values[pixel])) sums_[pixel].add(static_cast<double>(values[pixel]));
      }
    });
  });
}

}  // namespace ringfold::cpu
