// The files that a numbered series lacks.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "input/input.hpp"

namespace ringfold {

/// Frames that were recorded, and that no input holds.
struct SeriesGap {
  /// The number of the input that they follow.
  std::size_t after_input;
  /// The file that should hold them, and where they would begin in it.
  std::string path;
  std::size_t first_frame;
  std::size_t frames;
};

/// In the order of the frames. Neighbouring inputs are a series if their names differ in one number
/// that counts. A file that exists was left out on purpose, and is no gap. Refuses a gap of unknown
/// length.
std::vector<SeriesGap> find_series_gaps(std::span<const Input> files);

/// Whether two paths differ in nothing but their digits.
bool differ_in_digits(std::string left, std::string right);

}  // namespace ringfold
