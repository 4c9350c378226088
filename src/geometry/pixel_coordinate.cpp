#include "geometry/pixel_coordinate.hpp"

#include "platform/fail.hpp"
#include "platform/parallel.hpp"

namespace ringfold {
namespace {

template <class T, class ValueAt>
Buffer<T> sample(Shape grid, std::size_t threads, ValueAt value_at) {
  Buffer<T> values(grid.pixels());
  parallel_for(grid.rows, threads, [&](std::size_t row) {
    for (std::size_t column = 0; column < grid.columns; ++column)
      values[row * grid.columns + column] = static_cast<T>(value_at(row, column));
  });
  return values;
}

std::size_t corner_count(std::size_t pixels, std::size_t step) { return (pixels - 1) * step + 2; }

}  // namespace

bool has_exact_corners(const Unit& unit) {
  using namespace coordinate;
  return unit.coordinate == two_theta_rad || unit.coordinate == q_per_nm ||
         unit.coordinate == r_m || unit.coordinate == chi_rad;
}

PixelCoordinate::PixelCoordinate(const DetectorSurface& surface, const Unit& unit,
                                 const Incidence& incidence, Sampling sampling, std::size_t threads)
    : columns_(surface.shape().columns),
      corner_step_(surface.corner_step()),
      corner_columns_(corner_count(columns_, corner_step_)) {
  if (unit.needs_wavelength && !surface.wavelength_m())
    fail("the unit {} needs a wavelength, and the geometry has none", unit.name);
  const Beam beam(surface.wavelength_m().value_or(0), incidence);
  if (sampling.centres) {
    centres_ = sample<double>(surface.shape(), threads, [&](std::size_t row, std::size_t column) {
      return unit.coordinate(surface.centre(row, column), beam);
    });
  }
  if (sampling.corners) {
    const Shape grid{corner_count(surface.shape().rows, corner_step_), corner_columns_};
    const bool rounded = sampling.rounded_places || !has_exact_corners(unit);
    corners_ = sample<float>(grid, threads, [&](std::size_t row, std::size_t column) {
      return unit.coordinate(surface.corner(row, column, rounded), beam);
    });
  }
}

}  // namespace ringfold
