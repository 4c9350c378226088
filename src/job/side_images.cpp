#include "job/side_images.hpp"

#include <algorithm>
#include <cmath>

#include "engine/pixel_rule.hpp"
#include "input/frame_set.hpp"
#include "input/suffixes.hpp"
#include "platform/fail.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"
#include "screening/negatives.hpp"

namespace ringfold {
namespace {

struct PixelMean {
  double sum = 0;
  std::uint32_t count = 0;
};

void add_image(Image image, const ValueLimits& limits, std::string_view role, bool keeps_markers,
               std::vector<PixelMean>& means) {
  // A response cannot be negative, but the noise of a dark can.
  const InvalidPixels invalid =
      InvalidPixels{.negatives = role == "dark" ? Negatives::signal : Negatives::markers}.within(
          limits);
  if (role == "dark" && !keeps_markers) {
    const std::vector<std::uint8_t> unmasked(image.shape.pixels(), 0);
    mark_negative_markers(image.shape, image.type, image.pixels, {invalid, unmasked});
  }
  image.view().visit([&]<class T>(std::span<const T> values) {
    const PixelRule<T> rule = make_pixel_rule<T>(invalid);
    for (std::size_t pixel = 0; pixel < values.size(); ++pixel) {
      if (keeps_markers || rule.valid(values[pixel]))
        means[pixel] = {means[pixel].sum + static_cast<double>(values[pixel]),
                        means[pixel].count + 1};
    }
  });
}

}  // namespace

MaskConventions conventions_of_mask(const InputName& input) {
  if (input.is_in_memory) return {};
  const auto stack = open_images(input, {std::nullopt, true});
  const std::string excluded =
      stack->info().frames == 0 ? "" : to_lower(stack->header(0).text_of("masked_value"));
  const std::string suffix = suffix_of(without_packing(input.path));
  return {excluded == "zero" || parse_number<double>(excluded) == 0.0, suffix == ".mask",
          suffix == ".mask" || suffix == ".msk"};
}

Image read_single_image(const InputName& input, std::string_view role, Links& links) {
  const auto stack = open_images(
      input,
      {.channel = std::nullopt, .fill_is_data = role == "mask", .marks_dummies = role != "mask"});
  const StackInfo& info = stack->info();
  if (info.frames != 1)
    fail("{}: holds {}, and the {} is one", info.name, count_of(info.frames, "image"), role);
  if (!input.is_in_memory) links.add(input.path, false);
  stack->list_links(links);
  return load_image(*stack, 0);
}

Image read_mean_image(const std::vector<InputName>& inputs, std::string_view role,
                      bool keeps_markers, Links& links) {
  const bool is_dark = role == "dark";
  std::vector<PixelMean> means;
  Shape shape;
  for (const InputName& input : inputs) {
    // Only a dark is a recording, to which the detector's own limits apply.
    FrameSet images({input}, {.heeds_detector = is_dark && !keeps_markers});
    const std::string name = images.inputs().front().title();
    if (images.size() == 0) fail("{}: holds no image", name);
    if (!means.empty() && images.shape() != shape)
      fail("{}: the {} is {}, but those before it are {}", name, role, to_string(images.shape()),
           to_string(shape));
    shape = images.shape();
    means.resize(shape.pixels());
    links.add(images.links());
    for (std::size_t index = 0; index < images.size(); ++index) {
      check_interruption();
      const Frame frame = images.frame(index);
      add_image(load_image(frame, shape), frame.limits, role, keeps_markers, means);
    }
    for (std::size_t pixel = 0; pixel < images.mask().size(); ++pixel) {
      if (images.mask()[pixel] != 0) means[pixel].sum = std::numeric_limits<double>::quiet_NaN();
    }
  }

  Image mean{shape, PixelType::float32, Bytes(shape.pixels() * sizeof(float))};
  const std::span values(reinterpret_cast<float*>(mean.pixels.data()), shape.pixels());
  std::ranges::transform(means, values.begin(), [](const PixelMean& own) {
    return own.count > 0 ? static_cast<float>(own.sum / own.count)
                         : std::numeric_limits<float>::quiet_NaN();
  });
  if (std::ranges::none_of(
          values, [&](float value) { return std::isfinite(value) && (value != 0 || is_dark); }))
    fail("{}: the {} has no usable pixel", inputs.front().path, role);
  return mean;
}

std::shared_ptr<const Buffer<float>> variance_image(const Image& image, const std::string& name) {
  auto variances = std::make_shared<Buffer<float>>(image.shape.pixels());
  image.for_each(
      [&](std::size_t pixel, auto value) { (*variances)[pixel] = static_cast<float>(value); });
  if (std::ranges::none_of(*variances, usable_variance))
    fail("{}: the variance has no usable pixel", name);
  return variances;
}

}  // namespace ringfold
