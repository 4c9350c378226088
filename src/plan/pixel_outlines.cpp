#include "plan/pixel_outlines.hpp"

#include "base/parallel.hpp"

namespace ringfold {
namespace {

/// `coordinate` at each point of a grid that starts `shift` pixels from the frame's first corner.
template <class T, class Coordinate>
Buffer<T> sample(const DetectorPlane& plane, Shape grid, double shift, std::size_t threads,
                 Coordinate coordinate) {
  Buffer<T> values(grid.pixels());
  parallel_for(grid.rows, threads, [&](std::size_t row) {
    for (std::size_t column = 0; column < grid.columns; ++column) {
      const Position position =
          plane.position(static_cast<double>(row) + shift, static_cast<double>(column) + shift);
      values[row * grid.columns + column] = static_cast<T>(coordinate(position));
    }
  });
  return values;
}

}  // namespace

PixelOutlines::PixelOutlines(const DetectorPlane& plane, Shape shape, const Unit& unit,
                             double wavelength_m, Split split, std::size_t threads)
    : columns_(shape.columns), split_(split), mirrored_(plane.mirrored()) {
  const auto radial = [&](const Position& position) {
    return unit.coordinate(position, wavelength_m);
  };
  const auto azimuth = [](const Position& position) { return position.chi_rad(); };
  const Shape corner_grid{shape.rows + 1, shape.columns + 1};
  if (split != Split::full) centre_radial_ = sample<double>(plane, shape, 0.5, threads, radial);
  if (split != Split::no) corner_radial_ = sample<float>(plane, corner_grid, 0, threads, radial);
  if (split == Split::full)
    corner_chi_rad_ = sample<float>(plane, corner_grid, 0, threads, azimuth);
}

}  // namespace ringfold
