#include "pipeline/job_plan.hpp"

#include <algorithm>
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

Orientation with_rows_flipped(Orientation orientation) {
  switch (orientation) {
    case Orientation::as_stored: return Orientation::rows_flipped;
    case Orientation::rows_flipped: return Orientation::as_stored;
    case Orientation::columns_flipped: return Orientation::both_flipped;
    case Orientation::both_flipped: break;
  }
  return Orientation::columns_flipped;
}

std::vector<std::uint8_t> read_mask(const std::string& name, bool inverted, Shape shape,
                                    std::vector<std::string>& warnings) {
  const auto stack = open_stack(parse_input_name(name), {std::nullopt, true});
  const StackInfo& info = stack->info();
  if (info.frames != 1)
    fail("{}: holds {}, and a mask is one", info.name, count_of(info.frames, "image"));
  if (info.shape != shape)
    fail("{}: the mask is {}, but the frames are {}", info.name, to_string(info.shape),
         to_string(shape));
  std::vector<std::uint8_t> mask =
      load_image(*stack, 0).select([&](auto value) { return (value != 0) != inverted; });

  const auto excluded = static_cast<std::size_t>(std::ranges::count(mask, 1));
  if (excluded == mask.size()) fail("{}: the mask excludes every pixel", info.name);
  if (!inverted && 2 * excluded > mask.size()) {
    warnings.push_back(
        fmt::format("{} excludes {}% of the pixels; if it marks those to keep, add --invert-mask",
                    info.name, 100 * excluded / mask.size()));
  }
  return mask;
}

}  // namespace

void check_detector_fits(const Settings& settings, const FrameSet& frames) {
  const Detector& detector = settings.poni.geometry.detector;
  const std::optional<Shape> due = frame_shape(detector);
  if (due && *due != frames.shape()) {
    fail("{}: describes a detector ({}) of {} pixels, but the frames of {} are {}",
         settings.poni.path, detector.name, to_string(*due), frames.inputs().front().info.name,
         to_string(frames.shape()));
  }
}

std::vector<std::uint8_t> combine_masks(const Settings& settings, const FrameSet& frames,
                                        std::vector<std::string>& warnings) {
  const JobOptions& options = settings.options;
  std::vector<std::uint8_t> masked(frames.shape().pixels(), 0);
  if (!options.no_detector_mask)
    merge_masks(masked, gap_mask(settings.poni.geometry.detector, frames.shape()));
  if (options.mask)
    merge_masks(masked, read_mask(*options.mask, options.invert_mask, frames.shape(), warnings));
  if (options.flip_y) flip_rows(masked, frames.shape());
  // The inputs' masks go with the frames as they are stored.
  merge_masks(masked, frames.mask());
  if (std::ranges::count(masked, 0) == 0)
    fail("{}: its masks leave no pixel", frames.inputs().front().info.name);
  return masked;
}

Plan make_job_plan(const Settings& settings, Shape shape, std::vector<std::uint8_t> masked,
                   std::size_t threads) {
  const JobOptions& options = settings.options;
  Geometry geometry = settings.poni.geometry;
  if (options.flip_y)
    geometry.detector.orientation = with_rows_flipped(geometry.detector.orientation);
  try {
    return make_plan(geometry, shape, settings.binning,
                     {std::move(masked), !options.no_solid_angle, options.polarization}, threads);
  } catch (const Error& error) {
    fail("{}: {}", settings.poni.path, error.what());
  }
}

}  // namespace ringfold
