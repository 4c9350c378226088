// One unit sampled over a detector.
#pragma once

#include <array>
#include <cstddef>

#include "geometry/detector_surface.hpp"
#include "geometry/unit.hpp"
#include "platform/buffer.hpp"

namespace ringfold {

/// Which points of each pixel are wanted. The others may not be read.
struct Sampling {
  bool centres;
  bool corners;
  /// Work the corners out from their places in float32, whatever the unit.
  bool rounded_places = false;
};

/// pyFAI works out the other units from a float32 table of the corners' places on the detector.
bool has_exact_corners(const Unit& unit);

/// Values are in the base unit, and need not be finite: the logarithm of q is not, on the beam.
class PixelCoordinate {
 public:
  /// Refuses a unit that needs a wavelength if the surface has none. Keeps no reference.
  PixelCoordinate(const DetectorSurface& surface, const Unit& unit, const Incidence& incidence,
                  Sampling sampling, std::size_t threads);

  [[nodiscard]] double centre(std::size_t row, std::size_t column) const {
    return centres_[row * columns_ + column];
  }

  /// At (row, column), (row + 1, column), (row + 1, column + 1) and (row, column + 1). As in pyFAI,
  /// they are rounded to float32.
  [[nodiscard]] std::array<double, 4> corners(std::size_t row, std::size_t column) const {
    const std::size_t top = (row * corner_columns_ + column) * corner_step_;
    const std::size_t bottom = top + corner_columns_;
    return {corners_[top], corners_[bottom], corners_[bottom + 1], corners_[top + 1]};
  }

 private:
  std::size_t columns_;
  std::size_t corner_step_;
  std::size_t corner_columns_;
  Buffer<double> centres_;
  Buffer<float> corners_;
};

}  // namespace ringfold
