#include "input/image.hpp"

#include "base/fail.hpp"
#include "codec/damaged_data.hpp"

namespace ringfold {

std::unique_ptr<Stack> open_images(const InputName& name, const StackOptions& options) {
  try {
    return open_stack(name, options);
  } catch (const DamagedData& error) {
    fail("{}: {}", name.path, error.what());
  }
}

Image load_image(Frame frame, Shape shape) {
  Image image{shape, frame.type, Bytes(shape.pixels() * pixel_bytes(frame.type))};
  if (!load_pixels(frame, image.pixels)) fail("{}: {}", frame.place(), frame.fault()->reason);
  return image;
}

}  // namespace ringfold
