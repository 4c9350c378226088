#include "tools/simulate/exposure_painter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "geometry/detector_surface.hpp"
#include "geometry/unit.hpp"
#include "result/row_factors.hpp"

namespace ringfold {

ExposurePainter::ExposurePainter(const Experiment& experiment, const Geometry& geometry,
                                 Shape shape)
    : wavelength_nm_(geometry.wavelength_m.value_or(0) * 1e9),
      gaps_(gap_mask(geometry.detector, shape)) {
  const DetectorSurface surface(geometry, shape, 1);
  const Beam beam(geometry.wavelength_m.value_or(0));
  const double depth = Experiment::kSensorThicknessM *
                       attenuation_per_m("Si", beam.wavelength_m, Interpolation::power_law);
  for (std::size_t row = 0; row < shape.rows; ++row) {
    for (std::size_t column = 0; column < shape.columns; ++column) {
      const Position centre = surface.centre(row, column);
      q_per_nm_.push_back(coordinate::q_per_nm(centre, beam));
      const bool is_shaded = q_per_nm_.back() < experiment.beamstop_per_nm;
      mask_.push_back(is_shaded ? 1 : 0);
      const double efficiency =
          std::expm1(-depth / surface.incidence_cosine(row, column)) / std::expm1(-depth);
      responses_.push_back(is_shaded ? 0
                                     : efficiency * surface.solid_angle(row, column) *
                                           polarization(centre, Experiment::kPolarization, 0));
    }
  }
}

Bytes ExposurePainter::paint(const Exposure& exposure, std::uint64_t seed,
                             std::size_t number) const {
  // The pattern is worked out at about ten points for each pixel's width, and not for every pixel.
  const auto points = static_cast<std::size_t>(10 * std::sqrt(q_per_nm_.size()));
  const double step_per_nm = std::ranges::max(q_per_nm_) / static_cast<double>(points);
  std::vector<double> pattern;
  for (std::size_t point = 0; point < points + 2; ++point) {
    const double q_per_nm = step_per_nm * static_cast<double>(point);
    const double sine = q_per_nm * wavelength_nm_ / (4 * std::numbers::pi);
    pattern.push_back(exposure.counts(q_per_nm) * exposure.transmission *
                      plate_factor(exposure.transmission, 1 / (1 - 2 * sine * sine) - 1));
  }
  std::seed_seq seeds{seed, seed >> 32, std::uint64_t{number}};
  std::mt19937_64 random(seeds);
  std::vector<std::int32_t> counts(q_per_nm_.size(), 0);
  for (std::size_t pixel = 0; pixel < counts.size(); ++pixel) {
    const double place = q_per_nm_[pixel] / step_per_nm;
    const auto below = static_cast<std::size_t>(place);
    const double mean = responses_[pixel] *
                        std::lerp(pattern[below], pattern[below + 1], place - std::floor(place));
    if (mean > 0) counts[pixel] = std::poisson_distribution<std::int32_t>(mean)(random);
    if (!gaps_.empty() && gaps_[pixel] != 0) counts[pixel] = -1;
  }
  const ByteView bytes = view_bytes(counts);
  return {bytes.begin(), bytes.end()};
}

}  // namespace ringfold
