#include "pipeline/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/no_pixels.hpp"
#include "base/text.hpp"
#include "input/image.hpp"
#include "input/input_names.hpp"

namespace ringfold {
namespace {

void flip_rows(std::vector<std::uint8_t>& image, Shape shape) {
  for (std::size_t row = 0; row < shape.rows / 2; ++row) {
    std::uint8_t* top = &image[row * shape.columns];
    std::swap_ranges(top, top + shape.columns, &image[(shape.rows - 1 - row) * shape.columns]);
  }
}

Detector fit_detector(const PoniFile& poni, const FrameFacts& frames,
                      std::vector<std::string>& warnings) {
  const Detector& described = poni.geometry.detector;
  const std::string due = to_string(frame_shape(described).value_or(frames.shape));
  const std::string found = to_string(frames.shape);
  const std::optional<Detector> fitted = read_out_as(described, frames.shape);
  if (!fitted) {
    fail("{}: describes a detector ({}) of {} pixels, but the frames of {} are {}", poni.path,
         described.name, due, frames.name, found);
  }
  if (due != found) {
    warnings.push_back(
        fmt::format("{} describes frames of {}; those of {} are taken for another readout of the "
                    "{}, with pixels of {:g} m",
                    poni.path, due, found, described.name, fitted->pixel1_m));
  }
  return *fitted;
}

/// Where one geometry's images come from, and what they must fit.
struct ImageSource {
  const Attachments& attachments;
  Shape shape;
  Findings& findings;

  /// `role` is "mask", "flat", "absorption" or "dark".
  [[nodiscard]] Image read(const std::string& name, std::string_view role) const {
    Image image = read_single_image(attachments.image(name), role, findings.links);
    if (image.shape != shape)
      fail("{}: the {} is {}, but the frames are {}", name, role, to_string(image.shape),
           to_string(shape));
    return image;
  }
};

std::vector<std::uint8_t> read_mask(const std::string& name, bool inverted,
                                    const ImageSource& images) {
  std::vector<std::uint8_t> mask =
      images.read(name, "mask").select([&](auto value) { return (value != 0) != inverted; });
  const auto excluded = static_cast<std::size_t>(std::ranges::count(mask, 1));
  if (excluded == mask.size()) fail<NoPixels>("{}: the mask excludes every pixel", name);
  if (!inverted && 2 * excluded > mask.size()) {
    images.findings.warnings.push_back(
        fmt::format("{} excludes {}% of the pixels; if it marks those to keep, add --invert-mask",
                    name, 100 * excluded / mask.size()));
  }
  return mask;
}

/// Empty if there are no names.
std::vector<float> read_mean(const std::vector<std::string>& names, std::string_view role,
                             const ImageSource& images) {
  if (names.empty()) return {};
  std::vector<double> sums(images.shape.pixels(), 0);
  for (const std::string& name : names) {
    images.read(name, role).for_each([&](std::size_t pixel, auto value) {
      sums[pixel] += static_cast<double>(value);
    });
  }
  std::vector<float> mean(sums.size());
  std::ranges::transform(sums, mean.begin(), [&](double sum) {
    return static_cast<float>(sum / static_cast<double>(names.size()));
  });
  if (std::ranges::none_of(mean, [&](float value) {
        return std::isfinite(value) && (value != 0 || role == "dark");
      })) {
    fail("{}: the {} has no usable pixel", names.front(), role);
  }
  return mean;
}

}  // namespace

Image read_single_image(const InputName& input, std::string_view role, Links& links) {
  const auto stack = open_images(input, {std::nullopt, role == "mask"});
  const StackInfo& info = stack->info();
  if (info.frames != 1)
    fail("{}: holds {}, and the {} is one", info.name, count_of(info.frames, "image"), role);
  if (!input.image) links.add(input.path, false);
  stack->list_links(links);
  return load_image(*stack, 0);
}

std::shared_ptr<const Buffer<float>> variance_image(const Image& image, const std::string& name) {
  auto variances = std::make_shared<Buffer<float>>(image.shape.pixels());
  image.for_each(
      [&](std::size_t pixel, auto value) { (*variances)[pixel] = static_cast<float>(value); });
  if (std::ranges::none_of(*variances, usable_variance))
    fail("{}: the variance has no usable pixel", name);
  return variances;
}

Module calibrate(const Settings& settings, const ModuleSettings& own, const FrameFacts& frames,
                 Findings& findings) {
  const JobOptions& options = settings.options;
  const Shape shape = frames.shape;
  const ImageSource images{settings.attachments, shape, findings};
  Module module{own.poni.geometry, shape, {}, own.poni.path};
  Detector& detector = module.geometry.detector;
  detector = fit_detector(own.poni, frames, findings.warnings);

  std::vector<std::uint8_t> masked(shape.pixels(), 0);
  if (!options.no_detector_mask) masked = gap_mask(detector, shape);
  if (own.files.mask) merge_masks(masked, read_mask(*own.files.mask, options.invert_mask, images));
  if (options.flip_y) {
    flip_rows(masked, shape);
    detector = with_rows_flipped(detector);
  }
  // The inputs' masks and the other images go with the frames as they are stored.
  merge_masks(masked, frames.mask);
  if (std::ranges::count(masked, 0) == 0)
    fail<NoPixels>("{}: its masks leave no pixel", frames.name);

  Corrections& corrections = module.corrections;
  corrections.masked = std::move(masked);
  corrections.solid_angle = !options.no_solid_angle;
  corrections.polarization_factor = options.polarization;
  corrections.polarization_offset_rad =
      options.polarization_offset.value_or(0) * std::numbers::pi / 180;
  corrections.flat = read_mean(own.flats, "flat", images);
  if (own.files.absorption)
    corrections.absorption = read_mean({*own.files.absorption}, "absorption", images);
  corrections.dark = read_mean(own.darks, "dark", images);
  for (float& dark : corrections.dark) dark *= static_cast<float>(settings.frames_per_row);
  return module;
}

}  // namespace ringfold
