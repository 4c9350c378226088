// The sums of each pixel over the whole stack, to which all workers add.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/pixel_rule.hpp"
#include "engine/pixel_sums.hpp"
#include "platform/buffer.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold::cpu {

/// What the lanes of a fused pass hold in one pixel.
struct LaneTotals {
  std::uint64_t squares;
  std::uint32_t sum;
  std::uint16_t largest;
  /// The lanes whose value is not an ordinary count, and is not in the above.
  std::uint16_t exceptions;
};

/// A batch's part, which is kept aside until it is known that none of its frames is damaged.
struct BatchTotals {
  std::size_t frames = 0;
  /// Per pixel, up to a whole number of tiles.
  Buffer<LaneTotals> ordinary;
  /// The exceptions that are valid, as pixel and value, in the order of their tiles.
  std::vector<std::pair<std::uint32_t, double>> others;
};

class StackSums {
 public:
  explicit StackSums(std::size_t pixels);

  void add(const BatchTotals& batch);
  void add(PixelType type, ByteView pixels, const InvalidPixels& invalid);

  std::vector<PixelSums> take() {
    return std::exchange(sums_, std::vector<PixelSums>(sums_.size()));
  }

 private:
  /// Calls `add` with the first and the end pixel of each tile in turn, and has that tile to
  /// itself.
  template <class Add>
  void for_each_tile(Add add);

  std::vector<PixelSums> sums_;
  std::vector<std::mutex> tile_locks_;
};

}  // namespace ringfold::cpu
