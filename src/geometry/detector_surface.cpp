#include "geometry/detector_surface.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "platform/fail.hpp"
#include "platform/parallel.hpp"

namespace ringfold {
namespace {

/// pyFAI keeps some intermediate values in float32. Their rounding shows in narrow bins.
double single(double value) {
  // Without volatile, GCC 12 drops the rounding where it vectorizes two of them.
  const volatile auto rounded = static_cast<float>(value);
  return rounded;
}

}  // namespace

DetectorSurface::DetectorSurface(const Geometry& geometry, Shape shape, std::size_t threads)
    : rows_{geometry.detector.pixel1_m, geometry.poni1_m, shape.rows,
            flips_rows(geometry.detector.orientation)},
      columns_{geometry.detector.pixel2_m, geometry.poni2_m, shape.columns,
               flips_columns(geometry.detector.orientation)},
      distance_m_(geometry.distance_m),
      wavelength_m_(geometry.wavelength_m),
      table_(geometry.detector.corners),
      plain_(!table_ && !geometry.detector.spline && !geometry.parallax),
      curved_(table_ && !table_->flat()),
      mirrored_(rows_.flipped != columns_.flipped) {
  const double c1 = std::cos(geometry.rot1_rad);
  const double c2 = std::cos(geometry.rot2_rad);
  const double c3 = std::cos(geometry.rot3_rad);
  const double s1 = std::sin(geometry.rot1_rad);
  const double s2 = std::sin(geometry.rot2_rad);
  const double s3 = std::sin(geometry.rot3_rad);
  to_x_ = {c2 * s3, c1 * c3 + s1 * s2 * s3, c3 * s1 - c1 * s2 * s3};
  to_y_ = {c2 * c3, c3 * s1 * s2 - c1 * s3, -(c1 * c3 * s2 + s1 * s3)};
  to_z_ = {s2, -c2 * s1, c1 * c2};

  const Detector& detector = geometry.detector;
  if (detector.spline) distortion_.emplace(*detector.spline, detector.binning, shape);
  if (geometry.parallax) parallax_.emplace(geometry);
  if (!table_) return;
  if (table_->shape != shape) {
    fail("the detector has corners for {} pixels, but the frames are {}", to_string(table_->shape),
         to_string(shape));
  }
  mirrored_ = mirrored_ != table_is_mirrored(threads);
}

double DetectorSurface::incidence_cosine(std::size_t row, std::size_t column) const {
  if (curved_) return std::abs(table_cosine(row, column));
  const auto [a, b, height_m] = from_sample(
      plain_ ? grid_point(rows_.centre(row), columns_.centre(column)) : centre_point(row, column));
  return height_m / std::sqrt(height_m * height_m + a * a + b * b);
}

double DetectorSurface::solid_angle(std::size_t row, std::size_t column) const {
  const double cosine = incidence_cosine(row, column);
  if (curved_) return std::pow(cosine, 3);
  const double stretch =
      distortion_ ? distortion_->stretch(rows_.centre(row), columns_.centre(column)) : 1;
  return stretch * cosine * cosine * cosine;
}

Position DetectorSurface::corrected_centre(std::size_t row, std::size_t column) const {
  const Point point = centre_point(row, column);
  return rotate(parallax_ ? entry_point(point, table_ != nullptr) : from_sample(point));
}

Position DetectorSurface::corrected_corner(std::size_t row, std::size_t column,
                                           bool rounded) const {
  if (!parallax_) return rotate(from_sample(corner_point(row, column, rounded)));
  Point point = entry_point(corner_point(row, column, true), true);
  point.height_m = single(point.height_m);
  return rotate(point);
}

DetectorSurface::Point DetectorSurface::entry_point(const Point& recorded, bool rounded) const {
  const auto round = [&](double value) { return rounded ? single(value) : value; };
  const double a = round(recorded.slow_m - round(rows_.poni_m));
  const double b = round(recorded.fast_m - round(columns_.poni_m));
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the callers check.
  const double contraction = parallax_->contraction(std::sqrt(a * a + b * b));
  return {round(a * contraction), round(b * contraction), distance_m_};
}

DetectorSurface::Point DetectorSurface::distorted_point(std::size_t half_row,
                                                        std::size_t half_column,
                                                        bool rounded) const {
  const double row =
      distortion_ ? distortion_->row_of(half_row, half_column) : static_cast<double>(half_row) / 2;
  const double column = distortion_ ? distortion_->column_of(half_row, half_column)
                                    : static_cast<double>(half_column) / 2;
  if (!rounded) return {rows_.pixel_m * row, columns_.pixel_m * column, 0};
  return {single(single(rows_.pixel_m) * single(row)),
          single(single(columns_.pixel_m) * single(column)), 0};
}

DetectorSurface::Point DetectorSurface::centre_point(std::size_t row, std::size_t column) const {
  if (!table_) return distorted_point(rows_.centre(row), columns_.centre(column), false);
  Point sum{};
  for (const Corner& corner : table_pixel(row, column)) {
    sum.slow_m += corner.slow_m;
    sum.fast_m += corner.fast_m;
    sum.height_m += corner.height_m;
  }
  return {single(sum.slow_m / 4), single(sum.fast_m / 4), single(sum.height_m / 4)};
}

DetectorSurface::Point DetectorSurface::corner_point(std::size_t row, std::size_t column,
                                                     bool rounded) const {
  if (!table_) return distorted_point(rows_.edge(row), columns_.edge(column), rounded);
  const bool lower = (row % 2 == 1) != rows_.flipped;
  const bool right = (column % 2 == 1) != columns_.flipped;
  const auto& [a, b, c, d] = table_pixel(row / 2, column / 2);
  const Corner& left_corner = lower ? b : a;
  const Corner& right_corner = lower ? c : d;
  const Corner& corner = right ? right_corner : left_corner;
  return {corner.slow_m, corner.fast_m, corner.height_m};
}

const PixelCorners& DetectorSurface::table_pixel(std::size_t row, std::size_t column) const {
  return table_->at(rows_.centre(row) / 2, columns_.centre(column) / 2);
}

double DetectorSurface::table_cosine(std::size_t row, std::size_t column) const {
  const auto between = [](const Corner& from, const Corner& to) {
    return Point{double{to.slow_m} - from.slow_m, double{to.fast_m} - from.fast_m,
                 double{to.height_m} - from.height_m};
  };
  const auto dot = [](const Point& left, const Point& right) {
    return left.slow_m * right.slow_m + left.fast_m * right.fast_m + left.height_m * right.height_m;
  };
  const auto& [a, b, c, d] = table_pixel(row, column);
  const Point u = between(a, c);
  const Point v = between(b, d);
  const Point normal{u.fast_m * v.height_m - u.height_m * v.fast_m,
                     u.height_m * v.slow_m - u.slow_m * v.height_m,
                     u.slow_m * v.fast_m - u.fast_m * v.slow_m};
  const Point ray = from_sample(centre_point(row, column));
  return dot(ray, normal) / std::sqrt(dot(ray, ray) * dot(normal, normal));
}

bool DetectorSurface::table_is_mirrored(std::size_t threads) const {
  std::vector<std::ptrdiff_t> votes(rows_.pixels, 0);
  parallel_for(rows_.pixels, threads, [&](std::size_t row) {
    std::ptrdiff_t vote = 0;
    for (std::size_t column = 0; column < columns_.pixels; ++column) {
      const double cosine = table_cosine(row, column);
      vote += static_cast<int>(cosine < 0) - static_cast<int>(cosine > 0);
    }
    votes[row] = vote;
  });
  return std::reduce(votes.begin(), votes.end()) > 0;
}

}  // namespace ringfold
