#include "input/image.hpp"

#include <algorithm>
#include <utility>

#include "codec/damaged_data.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

class FedStack final : public Stack {
 public:
  FedStack(const std::string& name, std::shared_ptr<const FrameFeed> feed)
      : info_{name, feed->shape, count_frames(feed->scan_shape, name), feed->scan_shape, {}},
        name_(std::make_shared<const std::string>(name)),
        feed_(std::move(feed)) {
    check_frame_shape(info_.shape, name);
  }

  [[nodiscard]] const StackInfo& info() const override { return info_; }
  FrameSurvey survey(std::size_t /*index*/) override {
    return {std::nullopt, feed_->type, Route::workers, "none"};
  }
  Frame frame(std::size_t index) override {
    Frame frame{
        Fault{FrameStatus::missing, "the frames end before it"}, feed_->type, {}, name_, index};
    const std::shared_ptr<const Image> image = feed_->read(index);
    if (!image) return frame;
    if (image->shape != info_.shape)
      fail<UsageError>("{}: is {}, but those before it are {}", frame.place(),
                       to_string(image->shape), to_string(info_.shape));
    frame.type = image->type;
    frame.content =
        PixelLoader{[image](ByteSpan pixels) { std::ranges::copy(image->pixels, pixels.begin()); },
                    image->pixels.size()};
    return frame;
  }
  void list_links(Links& /*links*/) override {}

 private:
  StackInfo info_;
  std::shared_ptr<const std::string> name_;
  std::shared_ptr<const FrameFeed> feed_;
};

}  // namespace

InputName input_of_feed(const std::string& name, std::shared_ptr<const FrameFeed> feed) {
  return {name, std::nullopt,
          [name, feed = std::move(feed)](const StackOptions& options) -> std::unique_ptr<Stack> {
            if (options.channel) fail("{}: has no channel axis for --channel to choose from", name);
            return std::make_unique<FedStack>(name, feed);
          },
          true};
}

InputName input_of_image(const std::string& name, std::shared_ptr<const Image> image) {
  InputName input = input_of_feed(
      name, std::make_shared<const FrameFeed>(
                FrameFeed{image->shape, image->type, {}, [image](std::size_t) { return image; }}));
  input.image = std::move(image);
  return input;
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
