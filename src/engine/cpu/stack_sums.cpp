#include "engine/cpu/stack_sums.hpp"

#include <algorithm>

#include "engine/cpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cpu {

StackSums::StackSums(std::size_t pixels)
    : sums_(pixels), tile_locks_(divide_up(pixels, kTilePixels)) {}

template <class Add>
void StackSums::for_each_tile(Add add) {
  for (std::size_t tile = 0; tile < tile_locks_.size(); ++tile) {
    const std::scoped_lock lock(tile_locks_[tile]);
    add(tile * kTilePixels, std::min((tile + 1) * kTilePixels, sums_.size()));
  }
}

void StackSums::add(const BatchTotals& batch) {
  auto other = batch.others.begin();
  for_each_tile([&](std::size_t first, std::size_t end) {
    for (std::size_t pixel = first; pixel < end; ++pixel) {
      const LaneTotals& lanes = batch.ordinary[pixel];
      sums_[pixel].add({.sum = {static_cast<double>(lanes.sum)},
                        .squares = {static_cast<double>(lanes.squares)},
                        .largest = static_cast<double>(lanes.largest),
                        .count = batch.frames - lanes.exceptions});
    }
    for (; other != batch.others.end() && other->first < end; ++other)
      sums_[other->first].add(other->second);
  });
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
