// Builds a plan from one geometry or several.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "geometry/geometry.hpp"
#include "plan/binning.hpp"
#include "plan/plan.hpp"

namespace ringfold {

struct Corrections {
  /// One per pixel, or empty. Non-zero excludes the pixel, as in pyFAI.
  std::vector<std::uint8_t> masked;
  bool solid_angle = true;
  std::optional<double> polarization_factor;
  double polarization_offset_rad = 0;
  /// Each is one per pixel, or empty. A value that is not finite drops the pixel, and so does a
  /// flat or an absorption of 0.
  std::vector<float> flat;
  std::vector<float> absorption;
  std::vector<float> dark;
  /// If it is set, pixels are corrected for its efficiency. It has a thickness.
  std::optional<Sensor> sensor{};
  /// The sample is a plate across the beam, so the plan needs each bin's `excess_path`.
  bool through_plate = false;
};

/// A detector in one place.
struct Module {
  Geometry geometry;
  Shape shape;
  Corrections corrections{};
  /// Begins the messages about it.
  std::string name = "the geometry";
};

/// The plan is for frames that hold the modules one below the other: see `stacked`. As in pyFAI's
/// MultiGeometry, the intensities of several are per steradian, and their default ranges run
/// between pixel centres and ignore the masks. The result does not depend on `threads`.
Plan make_plan(std::span<const Module> modules, const Binning& binning, std::size_t threads);

/// In the base unit, over the centres of all its pixels, masked or not.
Interval span_of_centres(const Module& module, const Unit& unit, std::size_t threads);

}  // namespace ringfold
