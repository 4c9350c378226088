#include "plan/pixel_outlines.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace ringfold {
namespace {

using std::numbers::pi;

bool jumps(const Binning& binning, const AxisRequest& axis) {
  return axis.unit.coordinate == coordinate::qip_per_nm && binning.split != Split::no &&
         !binning.fills_missing_wedge;
}

Sampling sampling_for(Split split, bool with_centres) {
  return {with_centres || split != Split::full, split != Split::no};
}

Sampling azimuthal_sampling(const Binning& binning, bool with_centres) {
  Sampling sampling = uses_azimuth(binning) ? sampling_for(binning.split, with_centres)
                                            : Sampling{false, binning.split == Split::full};
  // pyFAI makes both coordinates of a corner from the same place.
  sampling.rounded_places = !has_exact_corners(binning.radial.unit);
  return sampling;
}

bool follows_two_theta(const Unit& unit) {
  using namespace coordinate;
  return !unit.grazing && unit.coordinate != d_m && unit.coordinate != qx_per_nm &&
         unit.coordinate != qy_per_nm;
}

double spread_of(const Corners& corners) {
  const Interval extent = extent_of(corners);
  return extent.high - extent.low;
}

Corners joined_across_cut(Corners chi_rad) {
  for (double& angle : chi_rad) {
    if (angle < 0) angle += 2 * pi;
  }
  if (chi_rad[0] + chi_rad[1] + chi_rad[2] + chi_rad[3] <= 4 * pi) return chi_rad;
  for (double& angle : chi_rad) angle -= 2 * pi;
  return chi_rad;
}

}  // namespace

PixelOutlines::PixelOutlines(const DetectorSurface& surface, const Binning& binning,
                             bool with_centres, std::size_t threads)
    : split_(binning.split),
      mirrored_(surface.mirrored()),
      periodic_(binning.azimuthal.unit.kind == UnitKind::azimuth),
      grows_outwards_(follows_two_theta(binning.radial.unit)),
      radial_jumps_(jumps(binning, binning.radial)),
      azimuthal_jumps_(uses_azimuth(binning) && jumps(binning, binning.azimuthal)),
      radial_(surface, binning.radial.unit, binning.incidence,
              sampling_for(split_, with_centres || radial_jumps_), threads),
      azimuthal_(surface, binning.azimuthal.unit, binning.incidence,
                 azimuthal_sampling(binning, with_centres || azimuthal_jumps_), threads) {}

Interval PixelOutlines::extent(const PixelCoordinate& coordinate, bool periodic, bool jumps,
                               std::size_t row, std::size_t column) const {
  if (jumps && changes_sign(coordinate.corners(row, column))) {
    const double centre = coordinate.centre(row, column);
    Interval side{centre, centre};
    for (const double corner : coordinate.corners(row, column)) {
      const double mirrored = std::copysign(corner, centre);
      side = {std::min(side.low, mirrored), std::max(side.high, mirrored)};
    }
    return side;
  }
  if (split_ == Split::full) return extent_of(coordinate.corners(row, column));
  const double centre = coordinate.centre(row, column);
  if (split_ == Split::no) return {centre, centre};
  double reach = 0;
  for (const double corner : coordinate.corners(row, column)) {
    const double distance = std::abs(corner - centre);
    reach = std::max(reach, periodic && distance > pi ? std::abs(2 * pi - distance) : distance);
  }
  return {centre - reach, centre + reach};
}

Quadrilateral PixelOutlines::ring_quadrilateral(std::size_t row, std::size_t column) const {
  const Corners r = radial_.corners(row, column);
  const Corners chi = azimuthal_.corners(row, column);
  // A pixel on the cut appears turned inside out. pyFAI halves only the first product of this
  // cross product; doing the same treats the pixels round the beam centre as it does.
  const double turn = 0.5 * (r[2] - r[0]) * (chi[3] - chi[1]) - (chi[2] - chi[0]) * (r[3] - r[1]);
  return {r, periodic_ && (mirrored_ ? -turn : turn) > 0 ? joined_across_cut(chi) : chi};
}

Quadrilateral PixelOutlines::quadrilateral(std::size_t row, std::size_t column) const {
  Quadrilateral pixel = ring_quadrilateral(row, column);
  if (!periodic_ || grows_outwards_ || spread_of(pixel.azimuthal) <= pi) return pixel;
  // Only the pixel that holds the beam spans more than half a turn.
  const Corners stored = azimuthal_.corners(row, column);
  for (const Corners& other : {stored, joined_across_cut(stored)}) {
    if (spread_of(other) < pi) pixel.azimuthal = other;
  }
  return pixel;
}

}  // namespace ringfold
