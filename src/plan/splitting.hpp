// How one pixel is shared between bins. All coordinates are the axes' positions.
// What lies outside an axis is dropped, so the weights may add up to less than 1.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "plan/bin_axis.hpp"
#include "plan/plan.hpp"

namespace ringfold {

using Corners = std::array<double, 4>;

/// A pixel's corners, in order round it.
struct Quadrilateral {
  Corners radial;
  Corners azimuthal;
};

inline Interval extent_of(const Corners& corners) {
  const auto [a, b, c, d] = corners;
  return {std::min({a, b, c, d}), std::max({a, b, c, d})};
}

// Each of these appends the entries whose weight is not 0.

/// By length.
void split_interval(const BinAxis& axis, Interval extent, std::vector<PlanEntry>& entries);

/// By area, between the radial bins alone. The azimuthal corners may be on any scale.
void split_into_rings(const BinAxis& radial, const Quadrilateral& pixel,
                      std::vector<PlanEntry>& entries);

/// By length along each axis.
void split_box(const BinAxis& radial, const BinAxis& azimuthal, Interval radial_extent,
               Interval azimuthal_extent, std::vector<PlanEntry>& entries);

/// By pyFAI's estimate of the area: within a radial bin, each edge lies at its mean azimuth.
void split_into_cells(const BinAxis& radial, const BinAxis& azimuthal, Quadrilateral pixel,
                      std::vector<PlanEntry>& entries);

}  // namespace ringfold
