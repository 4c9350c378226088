// One pixel's sums over the frames of a stack.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/shared_code.hpp"

namespace ringfold {

/// A sum in two doubles. It is exact while its terms span less than about 100 bits, as counts and
/// their squares always do, and then the order in which they arrive does not matter.
struct WideSum {
  double high = 0;
  double low = 0;

  RINGFOLD_SHARED void add(double term) {
    const double rounded = high + term;
    const double term_taken = rounded - high;
    const double rest = (high - (rounded - term_taken)) + (term - term_taken) + low;
    high = rounded + rest;
    const double rest_taken = high - rounded;
    low = (rounded - (high - rest_taken)) + (rest - rest_taken);
  }

  RINGFOLD_SHARED void add_product(double left, double right) {
    const double rounded = left * right;
    add(rounded);
    const double rest = std::fma(left, right, -rounded);
    if (rest != 0) add(rest);
  }

  bool operator==(const WideSum&) const = default;
};

/// Over the frames in which the pixel is valid. All bits are 0 before the first.
struct PixelSums {
  WideSum sum;
  WideSum squares;
  double largest = 0;
  std::uint64_t count = 0;

  RINGFOLD_SHARED void add(double value) {
    sum.add(value);
    squares.add_product(value, value);
    note(value, 1);
  }

  RINGFOLD_SHARED void add(const PixelSums& more) {
    if (more.count == 0) return;
    sum.add(more.sum.high);
    if (more.sum.low != 0) sum.add(more.sum.low);
    squares.add(more.squares.high);
    if (more.squares.low != 0) squares.add(more.squares.low);
    note(more.largest, more.count);
  }

  /// The mean squared distance from the mean. `count` must not be 0.
  [[nodiscard]] double variance() const {
    // n·Σx² − (Σx)² cancels, so it is formed wide too.
    const auto frames = static_cast<double>(count);
    WideSum spread;
    spread.add_product(frames, squares.high);
    spread.add_product(-sum.high, sum.high);
    spread.add_product(frames, squares.low);
    spread.add_product(-2 * sum.high, sum.low);
    spread.add_product(-sum.low, sum.low);
    return std::fmax(spread.high, 0) / (frames * frames);
  }

  bool operator==(const PixelSums&) const = default;

 private:
  RINGFOLD_SHARED void note(double value, std::uint64_t frames) {
    // Adding 0 makes the two zeros of floating point one.
    if (count == 0 || value > largest) largest = value + 0.0;
    count += frames;
  }
};

/// `sums` may be empty at first.
inline void add_stack_sums(std::vector<PixelSums>& sums, std::span<const PixelSums> more) {
  if (sums.empty()) sums.resize(more.size());
  for (std::size_t pixel = 0; pixel < more.size(); ++pixel) sums[pixel].add(more[pixel]);
}

}  // namespace ringfold
