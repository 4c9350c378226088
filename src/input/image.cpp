#include "input/image.hpp"

#include <algorithm>
#include <utility>

#include "codec/damaged_data.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

class ImageInMemory final : public Stack {
 public:
  ImageInMemory(std::string name, std::shared_ptr<const Image> image)
      : info_{std::move(name), image->shape, 1, {}, {}}, image_(std::move(image)) {}

  [[nodiscard]] const StackInfo& info() const override { return info_; }
  FrameSurvey survey(std::size_t /*index*/) override {
    return {std::nullopt, image_->type, Route::workers, "none"};
  }
  Frame frame(std::size_t /*index*/) override {
    Frame frame;
    frame.content = PixelLoader{
        [image = image_](ByteSpan pixels) { std::ranges::copy(image->pixels, pixels.begin()); }};
    frame.type = image_->type;
    frame.source = std::make_shared<const std::string>(info_.name);
    return frame;
  }
  void list_links(Links& /*links*/) override {}

 private:
  StackInfo info_;
  std::shared_ptr<const Image> image_;
};

}  // namespace

std::unique_ptr<Stack> stack_of_image(std::string name, std::shared_ptr<const Image> image) {
  return std::make_unique<ImageInMemory>(std::move(name), std::move(image));
}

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
