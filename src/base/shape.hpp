// The size of a frame.
#pragma once

#include <cstddef>
#include <string>

namespace ringfold {

struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;

  [[nodiscard]] std::size_t pixels() const { return rows * columns; }
  bool operator==(const Shape&) const = default;
};

inline std::string to_string(Shape shape) {
  return std::to_string(shape.rows) + "x" + std::to_string(shape.columns);
}

}  // namespace ringfold
