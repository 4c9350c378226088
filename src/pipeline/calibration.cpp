#include "pipeline/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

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

Detector fit_detector(const PoniFile& poni, const FrameSet& frames,
                      std::vector<std::string>& warnings) {
  const Detector& described = poni.geometry.detector;
  const std::string due = to_string(frame_shape(described).value_or(frames.shape()));
  const std::string found = to_string(frames.shape());
  const std::optional<Detector> fitted = read_out_as(described, frames.shape());
  if (!fitted) {
    fail("{}: describes a detector ({}) of {} pixels, but the frames of {} are {}", poni.path,
         described.name, due, frames.inputs().front().info.name, found);
  }
  if (due != found) {
    warnings.push_back(
        fmt::format("{} describes frames of {}; those of {} are taken for another readout of the "
                    "{}, with pixels of {:g} m",
                    poni.path, due, found, described.name, fitted->pixel1_m));
  }
  return *fitted;
}

/// `role` is "mask", "flat", "absorption" or "dark".
Image read_image(const std::string& name, std::string_view role, Shape shape, Findings& findings) {
  const InputName input = parse_input_name(name);
  const auto stack = open_images(input, {std::nullopt, role == "mask"});
  const StackInfo& info = stack->info();
  if (info.frames != 1)
    fail("{}: holds {}, and the {} is one", info.name, count_of(info.frames, "image"), role);
  if (info.shape != shape)
    fail("{}: the {} is {}, but the frames are {}", info.name, role, to_string(info.shape),
         to_string(shape));
  findings.links.add(input.path, false);
  stack->list_links(findings.links);
  return load_image(*stack, 0);
}

std::vector<std::uint8_t> read_mask(const std::string& name, bool inverted, Shape shape,
                                    Findings& findings) {
  std::vector<std::uint8_t> mask =
      read_image(name, "mask", shape, findings).select([&](auto value) {
        return (value != 0) != inverted;
      });
  const auto excluded = static_cast<std::size_t>(std::ranges::count(mask, 1));
  if (excluded == mask.size()) fail("{}: the mask excludes every pixel", name);
  if (!inverted && 2 * excluded > mask.size()) {
    findings.warnings.push_back(
        fmt::format("{} excludes {}% of the pixels; if it marks those to keep, add --invert-mask",
                    name, 100 * excluded / mask.size()));
  }
  return mask;
}

/// Empty if there are no names.
std::vector<float> read_mean(const std::vector<std::string>& names, std::string_view role,
                             Shape shape, Findings& findings) {
  if (names.empty()) return {};
  std::vector<double> sums(shape.pixels(), 0);
  for (const std::string& name : names) {
    read_image(name, role, shape, findings).for_each([&](std::size_t pixel, auto value) {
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

Module calibrate(const Settings& settings, const ModuleSettings& own, const FrameSet& frames,
                 Findings& findings) {
  const JobOptions& options = settings.options;
  const Shape shape = frames.shape();
  Module module{own.poni.geometry, shape, {}, own.poni.path};
  Detector& detector = module.geometry.detector;
  detector = fit_detector(own.poni, frames, findings.warnings);

  std::vector<std::uint8_t> masked(shape.pixels(), 0);
  if (!options.no_detector_mask) masked = gap_mask(detector, shape);
  if (own.files.mask)
    merge_masks(masked, read_mask(*own.files.mask, options.invert_mask, shape, findings));
  if (options.flip_y) {
    flip_rows(masked, shape);
    detector = with_rows_flipped(detector);
  }
  // The inputs' masks and the other images go with the frames as they are stored.
  merge_masks(masked, frames.mask());
  if (std::ranges::count(masked, 0) == 0)
    fail("{}: its masks leave no pixel", frames.inputs().front().info.name);

  Corrections& corrections = module.corrections;
  corrections.masked = std::move(masked);
  corrections.solid_angle = !options.no_solid_angle;
  corrections.polarization_factor = options.polarization;
  corrections.polarization_offset_rad =
      options.polarization_offset.value_or(0) * std::numbers::pi / 180;
  corrections.flat = read_mean(own.flats, "flat", shape, findings);
  if (own.files.absorption)
    corrections.absorption = read_mean({*own.files.absorption}, "absorption", shape, findings);
  corrections.dark = read_mean(own.darks, "dark", shape, findings);
  for (float& dark : corrections.dark) dark *= static_cast<float>(settings.frames_per_row);
  return module;
}

}  // namespace ringfold
