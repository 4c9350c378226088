#include "geometry/detector.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/distortion.hpp"

namespace ringfold {
namespace {

/// Which of `count` binned rows or columns touch a gap or a seam.
std::vector<std::uint8_t> dead_lines(std::size_t count, std::size_t binning, std::size_t module,
                                     std::size_t gap, std::size_t seam) {
  const std::size_t seam_begin = module / 2 - seam / 2;
  std::vector<std::uint8_t> dead(count, 0);
  for (std::size_t line = 0; line < count * binning; ++line) {
    const std::size_t place = line % (module + gap);
    if (place >= module || (place >= seam_begin && place < seam_begin + seam)) {
      dead[line / binning] = 1;
    }
  }
  return dead;
}

void mask_modules(const ModuleGrid& grid, Shape binning, Shape shape,
                  std::vector<std::uint8_t>& mask) {
  const auto rows = dead_lines(shape.rows, binning.rows, grid.module.rows, grid.gap.rows, 0);
  const auto columns = dead_lines(shape.columns, binning.columns, grid.module.columns,
                                  grid.gap.columns, grid.seam_columns);
  std::size_t pixel = 0;
  for (const std::uint8_t row : rows) {
    for (const std::uint8_t column : columns) mask[pixel++] = row | column;
  }
}

void mask_corners(Shape shape, std::vector<std::uint8_t>& mask) {
  // In half pixels, to stay with integers.
  const auto squared_offset = [](std::size_t index, std::size_t length) {
    const auto offset = static_cast<std::int64_t>(2 * index + 1 - length / 2 * 2);
    return static_cast<std::size_t>(offset * offset);
  };
  const std::size_t radius = shape.rows / 2 * 2;
  for (std::size_t pixel = 0; pixel < mask.size(); ++pixel) {
    const std::size_t distance2 = squared_offset(pixel / shape.columns, shape.rows) +
                                  squared_offset(pixel % shape.columns, shape.columns);
    if (distance2 > radius * radius) mask[pixel] = 1;
  }
}

/// Masks the pixels for which `is_dead` holds. It gets the row and column after any flips.
template <class IsDead>
void mask_where(Orientation orientation, Shape shape, std::vector<std::uint8_t>& mask,
                IsDead is_dead) {
  for (std::size_t row = 0; row < shape.rows; ++row) {
    for (std::size_t column = 0; column < shape.columns; ++column) {
      if (is_dead(flips_rows(orientation) ? shape.rows - 1 - row : row,
                  flips_columns(orientation) ? shape.columns - 1 - column : column)) {
        mask[row * shape.columns + column] = 1;
      }
    }
  }
}

void mask_beyond_spline(const Detector& detector, Shape shape, std::vector<std::uint8_t>& mask) {
  const Spline& spline = *detector.spline;
  const Distortion distortion(spline, detector.binning, shape);
  mask_where(detector.orientation, shape, mask, [&](std::size_t row, std::size_t column) {
    const double y =
        distortion.row_of(2 * row + 1, 2 * column + 1) * static_cast<double>(detector.binning.rows);
    const double x = distortion.column_of(2 * row + 1, 2 * column + 1) *
                     static_cast<double>(detector.binning.columns);
    return y < spline.first_row || y > spline.end_row || x < spline.first_column ||
           x > spline.end_column;
  });
}

void take_mode(Detector& detector, const ReadoutMode& mode) {
  detector.full_shape = {mode.shape.rows * mode.binning.rows,
                         mode.shape.columns * mode.binning.columns};
  detector.binning = mode.binning;
}

}  // namespace

bool Detector::set_pixel_size(double size1_m, double size2_m) {
  pixel1_m = size1_m;
  pixel2_m = size2_m;
  const auto fits = [&](const ReadoutMode& mode) {
    constexpr double kTolerance = 0.02;
    return std::abs(size1_m / mode.pixel_m - 1) < kTolerance &&
           std::abs(size2_m / mode.pixel_m - 1) < kTolerance;
  };
  const auto mode = std::ranges::find_if(modes, fits);
  if (mode != modes.end()) take_mode(*this, *mode);
  return mode != modes.end();
}

void Detector::set_binning(Shape factors) {
  if (factors == binning) return;
  // Makers quote the binned pixel sizes, and not all are exact multiples.
  if (const auto mode = std::ranges::find(modes, factors, &ReadoutMode::binning);
      mode != modes.end()) {
    pixel1_m = pixel2_m = mode->pixel_m;
  } else {
    pixel1_m *= static_cast<double>(factors.rows) / static_cast<double>(binning.rows);
    pixel2_m *= static_cast<double>(factors.columns) / static_cast<double>(binning.columns);
  }
  binning = factors;
}

void Detector::set_spline(Spline distortion) {
  pixel1_m = distortion.pixel1_m;
  pixel2_m = distortion.pixel2_m;
  full_shape = distortion.shape();
  binning = {1, 1};
  modes.clear();
  unbinned_pixel_m.reset();
  bins_freely = !modules;
  spline = std::make_shared<const Spline>(std::move(distortion));
}

std::optional<Shape> frame_shape(const Detector& detector) {
  if (!detector.full_shape) return std::nullopt;
  return Shape{detector.full_shape->rows / detector.binning.rows,
               detector.full_shape->columns / detector.binning.columns};
}

std::optional<Shape> implied_binning(const Detector& detector) {
  if (!detector.unbinned_pixel_m) return std::nullopt;
  // A calibration may have refined the sizes a little.
  constexpr double kTolerance = 0.1;
  constexpr double kLargestFactor = 256;
  const auto factor_of = [](double ratio) {
    const double whole = std::round(ratio);
    return whole <= kLargestFactor && std::abs(ratio - whole) < kTolerance * std::min(whole, 2.0)
               ? static_cast<std::size_t>(whole)
               : 0;
  };
  const Shape factors{factor_of(detector.pixel1_m / detector.unbinned_pixel_m->first),
                      factor_of(detector.pixel2_m / detector.unbinned_pixel_m->second)};
  return factors.pixels() > 0 ? std::optional(factors) : std::nullopt;
}

std::optional<Detector> read_out_as(Detector detector, Shape shape) {
  const std::optional<Shape> implied = implied_binning(detector);
  if (!detector.full_shape || frame_shape(detector) == shape) return detector;
  // Without a known binning, nothing says which readout the given pixel size is for.
  if (detector.unbinned_pixel_m && !implied && detector.modes.empty()) return std::nullopt;
  if (implied) detector.binning = *implied;
  if (frame_shape(detector) == shape) return detector;
  const Shape full = *detector.full_shape;
  if (const auto mode = std::ranges::find(detector.modes, shape, &ReadoutMode::shape);
      mode != detector.modes.end()) {
    detector.pixel1_m = detector.pixel2_m = mode->pixel_m;
    take_mode(detector, *mode);
    return detector;
  }
  // Unequal factors are far more likely to be a region of interest, or another detector.
  const std::size_t factor = full.rows / shape.rows;
  if (!detector.bins_freely || Shape{shape.rows * factor, shape.columns * factor} != full)
    return std::nullopt;
  detector.set_binning({factor, factor});
  return detector;
}

Detector with_rows_flipped(Detector detector) {
  using enum Orientation;
  switch (detector.orientation) {
    case as_stored: detector.orientation = rows_flipped; break;
    case rows_flipped: detector.orientation = as_stored; break;
    case columns_flipped: detector.orientation = both_flipped; break;
    case both_flipped: detector.orientation = columns_flipped; break;
  }
  return detector;
}

std::vector<std::uint8_t> gap_mask(const Detector& detector, Shape shape) {
  std::vector<std::uint8_t> mask(shape.pixels(), 0);
  if (detector.mask) mask = *detector.mask;
  if (detector.modules) mask_modules(*detector.modules, detector.binning, shape, mask);
  if (detector.round) mask_corners(shape, mask);
  if (detector.spline && detector.masks_beyond_spline) mask_beyond_spline(detector, shape, mask);
  if (const auto& table = detector.corners) {
    mask_where(detector.orientation, shape, mask, [&](std::size_t row, std::size_t column) {
      return !std::ranges::all_of(table->at(row, column), &Corner::finite);
    });
  }
  return mask;
}

}  // namespace ringfold
