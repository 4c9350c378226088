// The points of a row that go into a file.
#pragma once

#include <cstddef>
#include <vector>

#include "result/description.hpp"

namespace ringfold {

struct TextPoint {
  double x;
  double intensity;
  double sigma;
};

struct TextPattern {
  std::vector<TextPoint> points;
  /// Points left out because they have counts but no error.
  std::size_t without_error = 0;
};

/// One sector's bins that are not empty and have an x, in ascending order.
TextPattern make_pattern(const Bins& bins, const std::vector<double>& x, std::size_t sector,
                         bool with_errors);

}  // namespace ringfold
