#include "screening/ring_fit.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <vector>

#include "geometry/detector_surface.hpp"

namespace ringfold {
namespace {

/// More pixels would cost set-up time, and sharpen nothing.
constexpr double kMostPoints = 200'000;
constexpr std::size_t kLeastPointsInARing = 20;
constexpr std::size_t kLeastRings = 16;

struct Point {
  std::uint32_t row;
  std::uint32_t column;
  /// The root of the counts, whose noise is the same at every level.
  float root;
};

/// A grid of the pixels that are valid in all frames, with the sum of their counts.
std::vector<Point> take_points(std::span<const ImageView> frames, const InvalidPixels& invalid) {
  const Shape shape = frames.front().shape;
  const auto step = static_cast<std::uint32_t>(
      std::ceil(std::sqrt(static_cast<double>(shape.pixels()) / kMostPoints)));
  std::vector<Point> points;
  for (std::uint32_t row = 0; row < shape.rows; row += step) {
    // Shifting the rows against each other keeps the grid from following the rings.
    for (std::uint32_t column = row / step % step; column < shape.columns; column += step)
      points.push_back({row, column, 0});
  }
  for (const ImageView& frame : frames) {
    frame.visit([&]<class T>(std::span<const T> values) {
      const PixelRule<T> rule = make_pixel_rule<T>(invalid);
      for (Point& point : points) {
        const T value = values[point.row * shape.columns + point.column];
        point.root +=
            rule.valid(value) ? static_cast<float>(value) : std::numeric_limits<float>::quiet_NaN();
      }
    });
  }
  // A negative sum is a marker or noise, and shows no ring.
  std::erase_if(points,
                [](const Point& point) { return !std::isfinite(point.root) || point.root < 0; });
  for (Point& point : points) point.root = std::sqrt(point.root);
  return points;
}

/// A few hot pixels would outweigh all the rings, in whichever geometry.
float cap_for(const std::vector<Point>& points, std::size_t one_in) {
  if (points.empty()) return 0;
  std::vector<float> roots(points.size());
  std::ranges::transform(points, roots.begin(), &Point::root);
  const auto cap = roots.end() - static_cast<std::ptrdiff_t>(roots.size() / one_in) - 1;
  std::ranges::nth_element(roots, cap);
  return *cap;
}

/// Each point's ring, of about a pixel's width. It is empty if there are too few points.
std::vector<std::uint32_t> rings_of(const std::vector<Point>& points, Geometry geometry,
                                    Shape shape) {
  const std::size_t rings =
      std::min(std::max(shape.rows, shape.columns), points.size() / kLeastPointsInARing);
  if (rings < kLeastRings) return {};
  // These move a pixel by far less than a flip does, and are slow to set up.
  geometry.detector.spline.reset();
  geometry.parallax = false;
  const DetectorSurface surface(geometry, shape, 1);
  const Beam beam(1);
  std::vector<float> angles(points.size());
  std::ranges::transform(points, angles.begin(), [&](const Point& point) {
    const double angle = coordinate::q_per_nm(surface.centre(point.row, point.column), beam);
    return static_cast<float>(std::isfinite(angle) ? angle : 0);
  });
  const auto [low, high] = std::ranges::minmax(angles);
  if (!(high > low)) return {};
  std::vector<std::uint32_t> numbers;
  numbers.reserve(angles.size());
  for (const float angle : angles)
    numbers.push_back(
        static_cast<std::uint32_t>((angle - low) / (high - low) * static_cast<float>(rings)));
  return numbers;
}

/// 0 if there are no rings.
double scatter_in(const std::vector<std::uint32_t>& rings, const std::vector<Point>& points,
                  float cap = std::numeric_limits<float>::infinity()) {
  if (rings.empty()) return 0;

  struct Ring {
    double count = 0;
    double sum = 0;
    double squares = 0;
  };
  std::vector<Ring> sums(std::ranges::max(rings) + 1);
  for (std::size_t i = 0; i < points.size(); ++i) {
    Ring& ring = sums[rings[i]];
    const double root = std::min(points[i].root, cap) - std::min(points.front().root, cap);
    ring = {ring.count + 1, ring.sum + root, ring.squares + root * root};
  }
  double squares = 0;
  for (const Ring& ring : sums)
    squares += ring.squares - ring.sum * ring.sum / std::max(ring.count, 1.0);
  return std::sqrt(std::max(squares, 0.0) / static_cast<double>(points.size()));
}

}  // namespace

RingFit fit_rings(std::span<const ImageView> frames, const Module& module,
                  const InvalidPixels& invalid, bool tries_mask) {
  RingFit fit;
  if (frames.empty()) return fit;
  const Shape shape = module.shape;
  const std::vector<Point> points = take_points(frames, invalid);
  const auto unmasked = [&](bool as_given, bool flipped) {
    std::vector<Point> kept;
    std::ranges::copy_if(points, std::back_inserter(kept), [&](const Point& point) {
      const auto is_masked = [&](std::size_t row) {
        return module.corrections.masked[row * shape.columns + point.column] != 0;
      };
      return !(as_given && is_masked(point.row)) &&
             !(flipped && is_masked(shape.rows - 1 - point.row));
    });
    return kept;
  };
  const auto ratio = [](double given, double flipped) {
    return given > 0 && flipped > 0 ? given / flipped : 1;
  };

  // A mask is flipped along with its geometry, so neither way up may count what it hides.
  const std::vector<Point> shared = unmasked(true, true);
  Geometry flipped = module.geometry;
  flipped.detector = with_rows_flipped(flipped.detector);
  const std::vector<std::uint32_t> given_rings = rings_of(shared, module.geometry, shape);
  const std::vector<std::uint32_t> flipped_rings = rings_of(shared, flipped, shape);
  // The lower cap suits spotty rings, and the higher one a few thin rings.
  for (const std::size_t one_in : {100U, 1000U}) {
    const float cap = cap_for(shared, one_in);
    const double own =
        ratio(scatter_in(given_rings, shared, cap), scatter_in(flipped_rings, shared, cap));
    if (std::abs(std::log(own)) > std::abs(std::log(fit.over_flipped_geometry)))
      fit.over_flipped_geometry = own;
  }
  if (tries_mask) {
    // A mask that hides every outlier of a level frame leaves no scatter at all.
    constexpr double kLeastScatter = 1e-6;
    const auto scatter_of = [&](const std::vector<Point>& kept) {
      return scatter_in(rings_of(kept, module.geometry, shape), kept);
    };
    fit.over_flipped_mask =
        ratio(scatter_of(unmasked(true, false)),
              given_rings.empty() ? 0 : scatter_of(unmasked(false, true)) + kLeastScatter);
  }
  return fit;
}

}  // namespace ringfold
