// A single image in memory, such as a mask.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "input/stack.hpp"

namespace ringfold {

struct Image {
  Shape shape;
  PixelType type;
  Bytes pixels;

  /// 1 for each pixel whose value passes `test`, which takes any pixel type, and 0 for the others.
  template <class Test>
  [[nodiscard]] std::vector<std::uint8_t> select(Test test) const {
    std::vector<std::uint8_t> selected(shape.pixels());
    visit_pixel_type(type, [&]<class T>(T) {
      const auto* values = reinterpret_cast<const T*>(pixels.data());
      for (std::size_t i = 0; i < selected.size(); ++i) selected[i] = test(values[i]) ? 1 : 0;
    });
    return selected;
  }
};

/// Throws, naming the frame, if it cannot be read.
Image load_image(Stack& stack, std::size_t index);

}  // namespace ringfold
