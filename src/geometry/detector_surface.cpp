#include "geometry/detector_surface.hpp"

#include <cmath>

namespace ringfold {

DetectorSurface::DetectorSurface(const Geometry& geometry, Shape shape, std::size_t /*threads*/)
    : shape_(shape), wavelength_m_(geometry.wavelength_m), distance_m_(geometry.distance_m) {
  const Detector& detector = geometry.detector;
  const bool both = detector.orientation == Orientation::both_flipped;
  rows_ = {.pixel_m = detector.pixel1_m,
           .poni_m = geometry.poni1_m,
           .length = static_cast<double>(shape.rows),
           .flipped = both || detector.orientation == Orientation::rows_flipped};
  columns_ = {.pixel_m = detector.pixel2_m,
              .poni_m = geometry.poni2_m,
              .length = static_cast<double>(shape.columns),
              .flipped = both || detector.orientation == Orientation::columns_flipped};

  const double c1 = std::cos(geometry.rot1_rad);
  const double c2 = std::cos(geometry.rot2_rad);
  const double c3 = std::cos(geometry.rot3_rad);
  const double s1 = std::sin(geometry.rot1_rad);
  const double s2 = std::sin(geometry.rot2_rad);
  const double s3 = std::sin(geometry.rot3_rad);
  to_x_ = {c2 * s3, c1 * c3 + s1 * s2 * s3, c3 * s1 - c1 * s2 * s3};
  to_y_ = {c2 * c3, c3 * s1 * s2 - c1 * s3, -(c1 * c3 * s2 + s1 * s3)};
  to_z_ = {s2, -c2 * s1, c1 * c2};
}

double DetectorSurface::solid_angle(std::size_t row, std::size_t column) const {
  const double a = rows_.at_m(static_cast<double>(row) + 0.5) - rows_.poni_m;
  const double b = columns_.at_m(static_cast<double>(column) + 0.5) - columns_.poni_m;
  const double cosine = distance_m_ / std::sqrt(distance_m_ * distance_m_ + a * a + b * b);
  return cosine * cosine * cosine;
}

}  // namespace ringfold
