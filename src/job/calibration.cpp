#include "job/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "input/image.hpp"
#include "input/input_names.hpp"
#include "platform/no_pixels.hpp"
#include "platform/text.hpp"
#include "screening/ring_fit.hpp"

namespace ringfold {
namespace {

void flip_rows(std::vector<std::uint8_t>& image, Shape shape) {
  for (std::size_t row = 0; row < shape.rows / 2; ++row) {
    std::uint8_t* top = &image[row * shape.columns];
    std::swap_ranges(top, top + shape.columns, &image[(shape.rows - 1 - row) * shape.columns]);
  }
}

Detector fit_detector(const PoniFile& poni, const FrameFacts& frames, bool checks,
                      std::vector<std::string>& warnings) {
  const Detector& described = poni.geometry.detector;
  const std::optional<Detector> fitted = read_out_as(described, frames.shape);
  Detector saved = described;
  if (fitted && fitted->binning == implied_binning(described)) saved.binning = fitted->binning;
  const std::string due = to_string(frame_shape(saved).value_or(frames.shape));
  const std::string found = to_string(frames.shape);
  if (!fitted) {
    fail("{}: describes a detector ({}) of {} pixels, but the frames of {} are {}", poni.path,
         described.name, due, frames.name, found);
  }
  const Shape implied = implied_binning(described).value_or(Shape{1, 1});
  if (checks && described.bins_freely && implied != Shape{1, 1} &&
      frame_shape(described) == frames.shape) {
    fail(
        "{}: its pixels are those of a {} binned {}, but the frames of {} are not binned; write "
        "their pixel size and \"binning\": [1, 1] in Detector_config, or give --no-geometry-check",
        poni.path, described.name, to_string(implied), frames.name);
  }
  if (due != found) {
    warnings.push_back(
        fmt::format("{} describes frames of {}; those of {} are taken for another readout of the "
                    "{}, with pixels of {:g} m",
                    poni.path, due, found, described.name, fitted->pixel1_m));
  }
  return *fitted;
}

/// Says where one geometry's images come from, and which shape they must have.
struct ImageSource {
  const Attachments& attachments;
  Shape shape;
  Findings& findings;

  bool keeps_markers;

  void check_shape(Shape found, const std::string& name, std::string_view role) const {
    if (found != shape)
      fail("{}: the {} is {}, but the frames are {}", name, role, to_string(found),
           to_string(shape));
  }
};

std::vector<std::uint8_t> read_mask(const std::string& name, bool inverted,
                                    const ImageSource& images) {
  const Image image =
      read_single_image(images.attachments.image(name), "mask", images.findings.links);
  images.check_shape(image.shape, name, "mask");
  std::vector<std::uint8_t> mask =
      image.select([&](auto value) { return (value != 0) != inverted; });
  const auto excluded = static_cast<std::size_t>(std::ranges::count(mask, 1));
  if (excluded == mask.size()) fail<NoPixels>("{}: the mask excludes every pixel", name);
  if (!inverted && 2 * excluded > mask.size()) {
    images.findings.warnings.push_back(
        fmt::format("{} excludes {}% of the pixels; if it marks those to keep, add --invert-mask",
                    name, 100 * excluded / mask.size()));
  }
  return mask;
}

/// Without names, this returns the detector's own image, or else an empty one.
std::vector<float> read_mean(const std::vector<std::string>& names, const DetectorImage* own,
                             std::string_view role, const ImageSource& images) {
  std::vector<InputName> inputs;
  for (const std::string& name : names)
    std::ranges::move(images.attachments.stack(name), std::back_inserter(inputs));
  if (inputs.empty() && own == nullptr) return {};
  if (inputs.empty()) {
    const ByteView bytes = view_bytes(own->values);
    inputs.push_back(input_of_image(
        own->name, std::make_shared<const Image>(
                       Image{own->shape, PixelType::float32, Bytes(bytes.begin(), bytes.end())})));
  }
  const Image mean = read_mean_image(inputs, role, images.keeps_markers, images.findings.links);
  images.check_shape(mean.shape, names.empty() ? inputs.front().path : names.front(), role);
  const auto* values = reinterpret_cast<const float*>(mean.pixels.data());
  return {values, values + mean.shape.pixels()};
}

/// A PONI file from a recent Dioptas makes up for its flip with an orientation, but its mask does
/// not.
bool flips_mask(const JobOptions& options, const ModuleSettings& own, const MaskConventions& mask) {
  if (options.flip_mask) return !options.flip_y;
  return options.flip_y ||
         (mask.is_from_dioptas && flips_rows(own.poni.geometry.detector.orientation));
}

bool is_same_sensor(const Sensor& checked, const Sensor& other) {
  try {
    return to_string(checked) == to_string(checked_sensor(other));
  } catch (const Error&) {
    return false;
  }
}

Sensor choose_sensor(const JobOptions& options, const PoniFile& poni, const FrameFacts& frames,
                     std::vector<std::string>& warnings) {
  if (options.sensor) return parse_sensor(*options.sensor);
  const auto checked = [](const Sensor& sensor, const std::string& place) {
    try {
      return checked_sensor(sensor);
    } catch (const Error& error) {
      fail("{}: {}; give --sensor MATERIAL MICRONS", place, error.what());
    }
  };
  const std::optional<Sensor>& described = poni.geometry.detector.sensor;
  if (!described || !described->thickness_m) {
    if (frames.sensor) return checked(*frames.sensor, frames.name);
    fail(
        "{}: neither it nor {} gives the sensor's material and thickness; give --sensor MATERIAL "
        "MICRONS, as in --sensor Si 450",
        frames.name, poni.path);
  }
  Sensor sensor = checked(*described, poni.path);
  if (frames.sensor && !is_same_sensor(sensor, *frames.sensor)) {
    warnings.push_back(
        fmt::format("{}: its sensor, {}, is used, although {} names {}; --sensor settles it",
                    poni.path, to_string(sensor), frames.name, excerpt(to_string(*frames.sensor))));
  }
  return sensor;
}

}  // namespace

Module calibrate(const Settings& settings, const ModuleSettings& own, const FrameFacts& frames,
                 Findings& findings) {
  const JobOptions& options = settings.options;
  const Shape shape = frames.shape;
  const ImageSource images{settings.attachments, shape, findings, settings.attachments.as_pyfai};
  Module module{own.poni.geometry, shape, {}, own.poni.path};
  Detector& detector = module.geometry.detector;
  detector =
      fit_detector(own.poni, frames, !options.no_geometry_check && !settings.attachments.as_pyfai,
                   findings.warnings);

  std::vector<std::uint8_t> masked(shape.pixels(), 0);
  if (!options.no_detector_mask) masked = gap_mask(detector, shape);
  if (options.flip_y) {
    flip_rows(masked, shape);
    detector = with_rows_flipped(detector);
  }
  for (const std::string& name : own.masks) {
    const MaskConventions conventions = settings.attachments.conventions(name);
    std::vector<std::uint8_t> mask =
        read_mask(name, options.invert_mask || conventions.is_inverted, images);
    if (flips_mask(options, own, conventions)) {
      flip_rows(mask, shape);
    } else if (conventions.may_be_flipped && !options.flip_mask) {
      findings.doubtful_masks.push_back(name);
    }
    merge_masks(masked, mask);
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
  if (options.sensor_efficiency || options.sensor)
    corrections.sensor = choose_sensor(options, own.poni, frames, findings.warnings);
  corrections.through_plate = options.transmission.has_value();
  corrections.flat = read_mean(own.flats, detector.flat.get(), "flat", images);
  if (own.files.absorption)
    corrections.absorption = read_mean({*own.files.absorption}, nullptr, "absorption", images);
  corrections.dark = read_mean(own.darks, detector.dark.get(), "dark", images);
  for (float& dark : corrections.dark) dark *= static_cast<float>(settings.frames_per_row);
  return module;
}

bool looks_for_blank_gaps(const Settings& settings, const ModuleSettings& own) {
  const Detector& detector = own.poni.geometry.detector;
  return !settings.options.no_detector_mask &&
         !(detector.markers == Markers::dectris && detector.modules);
}

bool check_orientation(const Settings& settings, const ModuleSettings& own, const Module& module,
                       const Findings& findings, const FrameSample& sample,
                       const std::string& frames_name) {
  const JobOptions& options = settings.options;
  const auto doubtful = std::ranges::find_first_of(own.masks, findings.doubtful_masks);
  const bool tries_mask = doubtful != own.masks.end();
  const RingFit fit =
      fit_rings(sample.frames, module, own.invalid_pixels.within(sample.limits), tries_mask);
  if (fit.over_flipped_geometry > kWorstRingFit) {
    fail(
        "{}: fits the frames of {} far better when they are flipped top to bottom, where the "
        "scatter within rings is {:.1f} times smaller; {} --flip-y, or give --no-geometry-check to "
        "go on as it is",
        own.poni.path, frames_name, fit.over_flipped_geometry,
        options.flip_y ? "leave out" : "add");
  }
  if (tries_mask && fit.over_flipped_mask > kWorstRingFit) {
    fail(
        "{}: fits the frames of {} far better upside down, as Dioptas and Fit2D save masks; add "
        "--flip-mask, or give --no-geometry-check to go on as it is",
        *doubtful, frames_name);
  }
  return fit.over_flipped_geometry < 1 / kWorstRingFit;
}

}  // namespace ringfold
