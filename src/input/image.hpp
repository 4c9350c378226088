// A single image in memory, such as a mask.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "input/stack.hpp"

namespace ringfold {

/// Pixels that something else owns, row by row.
struct ImageView {
  Shape shape;
  PixelType type;
  const std::uint8_t* pixels;

  /// Calls `function` with a span of the values, in their own type.
  template <class Function>
  decltype(auto) visit(Function function) const {
    return visit_pixel_type(type, [&]<class T>(T) {
      return function(std::span(reinterpret_cast<const T*>(pixels), shape.pixels()));
    });
  }
};

struct Image {
  Shape shape;
  PixelType type;
  Bytes pixels;

  [[nodiscard]] ImageView view() const { return {shape, type, pixels.data()}; }

  /// Calls `visit`, which takes any pixel type, with each pixel's index and value.
  template <class Visit>
  void for_each(Visit visit) const {
    visit_pixel_type(type, [&]<class T>(T) {
      const auto* values = reinterpret_cast<const T*>(pixels.data());
      for (std::size_t i = 0; i < shape.pixels(); ++i) visit(i, values[i]);
    });
  }

  /// 1 for each pixel whose value passes `test`, and 0 for the others.
  template <class Test>
  [[nodiscard]] std::vector<std::uint8_t> select(Test test) const {
    std::vector<std::uint8_t> selected(shape.pixels());
    view().visit([&](auto values) { std::ranges::transform(values, selected.begin(), test); });
    return selected;
  }
};

/// Like open_stack, but every error names the file.
std::unique_ptr<Stack> open_images(const InputName& name, const StackOptions& options);

/// Frames that a caller in the same process hands over one by one.
struct FrameFeed {
  Shape shape;
  PixelType type = PixelType::uint8;
  /// These are the axes over which the frames run.
  std::vector<std::size_t> scan_shape;
  /// Returns null for a frame that it does not have. Only the job's HDF5 thread calls it.
  std::function<std::shared_ptr<const Image>(std::size_t index)> read;
  /// The length is not known. The frames within `scan_shape` can be read at any time, and those
  /// after them once and in order.
  bool is_open_ended = false;
};

/// The input follows later changes to the feed.
InputName input_of_feed(const std::string& name, std::shared_ptr<const FrameFeed> feed);
InputName input_of_image(const std::string& name, std::shared_ptr<const Image> image);

/// Throws, naming the frame, if it cannot be read.
Image load_image(Frame frame, Shape shape);
inline Image load_image(Stack& stack, std::size_t index) {
  return load_image(stack.frame(index), stack.info().shape);
}

}  // namespace ringfold
