// Builds a plan from a geometry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "geometry/geometry.hpp"
#include "geometry/unit.hpp"
#include "plan/plan.hpp"
#include "plan/splitting.hpp"

namespace ringfold {

struct Binning {
  std::size_t radial_bins;
  Unit unit;
  Split split;
};

struct Corrections {
  /// One per pixel, or empty. Non-zero excludes the pixel, as in pyFAI.
  std::vector<std::uint8_t> masked;
  bool solid_angle = true;
  std::optional<double> polarization_factor;
  /// Each is one per pixel, or empty. A value that is not finite, or a flat of 0, drops the pixel.
  std::vector<float> flat;
  std::vector<float> dark;
};

/// The bins span the unmasked pixels. The result does not depend on `threads`.
Plan make_plan(const Geometry& geometry, Shape shape, const Binning& binning,
               const Corrections& corrections, std::size_t threads);

}  // namespace ringfold
