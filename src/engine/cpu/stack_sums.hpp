// The sums of each pixel over the whole stack, to which all workers add.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "engine/cpu/lanes.hpp"
#include "engine/pixel_rule.hpp"
#include "engine/pixel_sums.hpp"
#include "platform/buffer.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold::cpu {

/// What all lanes of one narrow tile hold in each pixel.
struct TileTotals {
  std::array<std::uint64_t, kTilePixels> squares;
  std::array<std::uint32_t, kTilePixels> sum;
  std::array<std::uint16_t, kTilePixels> largest;
  /// See PixelWord::absent.
  std::array<std::uint8_t, kTilePixels> absent;
};

class StackSums {
 public:
  explicit StackSums(std::size_t pixels);

  /// Adds a sweep in which no lane has dropped out.
  void add(std::span<const TileTotals> tiles, const Lanes& lanes);
  void add(PixelType type, ByteView pixels, const InvalidPixels& invalid);

  std::vector<PixelSums> take();

 private:
  /// Integers hold what comes from tiles exactly, in half the memory and without a carry.
  struct CountedTile {
    std::array<std::uint64_t, kTilePixels> squares;
    std::array<std::uint64_t, kTilePixels> sum;
    std::array<std::uint32_t, kTilePixels> frames;
    std::array<std::uint16_t, kTilePixels> largest;
  };

  /// Calls `add` with the first and the end pixel of each tile in turn, and has that tile to
  /// itself.
  template <class Add>
  void for_each_tile(Add add);

  std::size_t pixels_;
  Buffer<CountedTile> counted_;
  /// These have all other values.
  std::vector<PixelSums> sums_;
  std::mutex making_;
  std::vector<std::mutex> tile_locks_;
};

}  // namespace ringfold::cpu
