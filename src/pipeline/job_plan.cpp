#include "pipeline/job_plan.hpp"

#include <algorithm>
#include <cmath>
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

Detector fit_detector(const Settings& settings, const FrameSet& frames,
                      std::vector<std::string>& warnings) {
  const Detector& described = settings.poni.geometry.detector;
  const std::string due = to_string(frame_shape(described).value_or(frames.shape()));
  const std::string found = to_string(frames.shape());
  const std::optional<Detector> fitted = read_out_as(described, frames.shape());
  if (!fitted) {
    fail("{}: describes a detector ({}) of {} pixels, but the frames of {} are {}",
         settings.poni.path, described.name, due, frames.inputs().front().info.name, found);
  }
  if (due != found) {
    warnings.push_back(
        fmt::format("{} describes frames of {}; those of {} are taken for another readout of the "
                    "{}, with pixels of {:g} m",
                    settings.poni.path, due, found, described.name, fitted->pixel1_m));
  }
  return *fitted;
}

/// `role` is "mask", "flat" or "dark".
Image read_image(const std::string& name, std::string_view role, Shape shape,
                 Calibration& calibration) {
  const InputName input = parse_input_name(name);
  const auto stack = open_images(input, {std::nullopt, role == "mask"});
  const StackInfo& info = stack->info();
  if (info.frames != 1)
    fail("{}: holds {}, and a {} is one", info.name, count_of(info.frames, "image"), role);
  if (info.shape != shape)
    fail("{}: the {} is {}, but the frames are {}", info.name, role, to_string(info.shape),
         to_string(shape));
  calibration.links.add(input.path, false);
  stack->list_links(calibration.links);
  return load_image(*stack, 0);
}

std::vector<std::uint8_t> read_mask(const std::string& name, bool inverted, Shape shape,
                                    Calibration& calibration) {
  std::vector<std::uint8_t> mask =
      read_image(name, "mask", shape, calibration).select([&](auto value) {
        return (value != 0) != inverted;
      });
  const auto excluded = static_cast<std::size_t>(std::ranges::count(mask, 1));
  if (excluded == mask.size()) fail("{}: the mask excludes every pixel", name);
  if (!inverted && 2 * excluded > mask.size()) {
    calibration.warnings.push_back(
        fmt::format("{} excludes {}% of the pixels; if it marks those to keep, add --invert-mask",
                    name, 100 * excluded / mask.size()));
  }
  return mask;
}

/// Empty if there are no names.
std::vector<float> read_mean(const std::vector<std::string>& names, std::string_view role,
                             Shape shape, Calibration& calibration) {
  if (names.empty()) return {};
  std::vector<double> sums(shape.pixels(), 0);
  for (const std::string& name : names) {
    read_image(name, role, shape, calibration).for_each([&](std::size_t pixel, auto value) {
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

Calibration calibrate(const Settings& settings, const FrameSet& frames) {
  const JobOptions& options = settings.options;
  const Shape shape = frames.shape();
  Calibration calibration;
  calibration.geometry = settings.poni.geometry;
  Detector& detector = calibration.geometry.detector;
  detector = fit_detector(settings, frames, calibration.warnings);

  std::vector<std::uint8_t> masked(shape.pixels(), 0);
  if (!options.no_detector_mask) masked = gap_mask(detector, shape);
  if (options.mask)
    merge_masks(masked, read_mask(*options.mask, options.invert_mask, shape, calibration));
  if (options.flip_y) {
    flip_rows(masked, shape);
    detector = with_rows_flipped(detector);
  }
  // The inputs' masks, the flat and the dark go with the frames as they are stored.
  merge_masks(masked, frames.mask());
  if (std::ranges::count(masked, 0) == 0)
    fail("{}: its masks leave no pixel", frames.inputs().front().info.name);
  calibration.corrections = {.masked = std::move(masked),
                             .solid_angle = !options.no_solid_angle,
                             .polarization_factor = options.polarization,
                             .flat = read_mean(settings.flats, "flat", shape, calibration),
                             .dark = read_mean(settings.darks, "dark", shape, calibration)};
  return calibration;
}

Plan make_job_plan(const Settings& settings, const Calibration& calibration, Shape shape,
                   std::size_t threads) {
  try {
    return make_plan(calibration.geometry, shape, settings.binning, calibration.corrections,
                     threads);
  } catch (const Error& error) {
    fail("{}: {}", settings.poni.path, error.what());
  }
}

}  // namespace ringfold
