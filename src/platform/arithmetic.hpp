// Integer rounding and products.
#pragma once

#include <cstddef>

namespace ringfold {

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Counts the items of an array whose axes have these lengths.
template <class Lengths>
constexpr std::size_t product(const Lengths& lengths) {
  std::size_t items = 1;
  for (const std::size_t length : lengths) items *= length;
  return items;
}

}  // namespace ringfold
