#include "geometry/geometry.hpp"

namespace ringfold {

DetectorPlane::DetectorPlane(const Geometry& geometry, Shape shape)
    : rows_{}, columns_{}, distance_m_(geometry.distance_m) {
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

double DetectorPlane::solid_angle(double row, double column) const {
  const double a = rows_.offset_m(row);
  const double b = columns_.offset_m(column);
  const double cosine = distance_m_ / std::sqrt(distance_m_ * distance_m_ + a * a + b * b);
  return cosine * cosine * cosine;
}

double polarization(const Position& position, double factor) {
  // cos²2θ is z²/R², and cos 2χ · sin²2θ is (x² − y²)/R².
  const double xx = position.x * position.x;
  const double yy = position.y * position.y;
  const double zz = position.z * position.z;
  return 0.5 * (1 + (zz - factor * (xx - yy)) / (xx + yy + zz));
}

}  // namespace ringfold
