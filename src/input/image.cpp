#include "input/image.hpp"

#include "base/fail.hpp"

namespace ringfold {

Image load_image(Stack& stack, std::size_t index) {
  Frame frame = stack.frame(index);
  const Shape shape = stack.info().shape;
  Image image{shape, frame.type, Bytes(shape.pixels() * pixel_bytes(frame.type))};
  if (!load_pixels(frame, image.pixels)) fail("{}: {}", frame.place(), frame.fault()->reason);
  return image;
}

}  // namespace ringfold
