// The size of a frame.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

namespace ringfold {

struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;

  [[nodiscard]] std::size_t pixels() const { return rows * columns; }
  bool operator==(const Shape&) const = default;
};

/// Returns the shape of an image that has `lower` below `upper`, both starting in its first column.
inline Shape stacked(Shape upper, Shape lower) {
  return {upper.rows + lower.rows, std::max(upper.columns, lower.columns)};
}

inline std::string to_string(Shape shape) {
  return std::to_string(shape.rows) + "x" + std::to_string(shape.columns);
}

}  // namespace ringfold
