#include "engine/cpu/lanes.hpp"

#include <cstring>

#include "codec/byte_order.hpp"

namespace ringfold::cpu {
namespace {

/// Gives each of the lowest 8 bits a byte of its own.
std::uint64_t spread_bits(std::uint64_t bits) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  return (((bits & 0xFF) * kOnes & 0x8040201008040201) + 0x7F * kOnes) >> 7 & kOnes;
}

}  // namespace

void Lane::begin(Frame* own) {
  frame = own;
  invalid_pixels.clear();
  apart.clear();
  unfitting = 0;
  suspects = 0;
}

void Lane::drop(const PixelWord& word, std::uint64_t invalid) {
  for (std::uint64_t bits = invalid & word.binned; bits != 0; bits &= bits - 1) {
    invalid_pixels.push_back(static_cast<std::uint32_t>(word.first) +
                             static_cast<std::uint32_t>(std::countr_zero(bits)));
  }
  std::uint8_t* absent = word.absent;
  for (std::uint64_t bits = invalid & ~word.binned; bits != 0; bits >>= 8, absent += 8) {
    const std::uint64_t counts = load_little_endian<std::uint64_t>(absent) + spread_bits(bits);
    std::memcpy(absent, &counts, sizeof counts);
  }
}

}  // namespace ringfold::cpu
