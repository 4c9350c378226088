#include "result/products/scan_motors.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

#include "platform/arithmetic.hpp"

namespace ringfold {
namespace {

/// A line that was never scanned lies on the straight between its neighbours.
void fill_in_steps(std::vector<double>& means, const std::vector<std::size_t>& counts) {
  for (std::size_t last = 0, step = 1; step < means.size(); ++step) {
    if (counts[step] == 0) continue;
    for (std::size_t between = last + 1; between < step; ++between) {
      means[between] =
          std::lerp(means[last], means[step],
                    static_cast<double>(between - last) / static_cast<double>(step - last));
    }
    last = step;
  }
}

/// Returns a counter's mean at each step along one axis of the map, if it is the motor of that
/// axis: it moves steadily along it, and stays put along the others.
std::optional<std::vector<double>> motor_positions(std::span<const double> values,
                                                   const ScanRecord& scan, std::size_t axis) {
  const std::size_t steps = scan.shape[axis];
  const std::size_t stride = product(std::span(scan.shape).subspan(axis + 1));
  if (steps < 2) return std::nullopt;
  const auto for_each_row = [&](const auto& visit) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (const std::size_t place = scan.place_in_map(row); place != ScanRecord::kNoPlace)
        visit(place / stride % steps, values[row]);
    }
  };
  // Sums are taken about each step's first value, so that a motor that stands still keeps its exact
  // position.
  std::vector<double> first(steps);
  std::vector<double> means(steps, 0);
  std::vector<std::size_t> counts(steps, 0);
  for_each_row([&](std::size_t step, double value) {
    if (counts[step]++ == 0) first[step] = value;
    means[step] += value - first[step];
  });
  for (std::size_t step = 0; step < steps; ++step)
    means[step] = first[step] + means[step] / static_cast<double>(counts[step]);
  fill_in_steps(means, counts);
  double least_move = std::numeric_limits<double>::infinity();
  for (std::size_t step = 1; step < steps; ++step) {
    const double move = (means[step] - means[step - 1]) * (means[1] > means[0] ? 1 : -1);
    if (!(move > 0)) return std::nullopt;
    least_move = std::min(least_move, move);
  }
  // A fly scan jitters. A clock drifts by a quarter of a slow step or more, and is no motor.
  const double tolerance = least_move * (axis + 1 == scan.shape.size() ? 0.5 : 0.2);
  bool stays_put = true;
  for_each_row([&](std::size_t step, double value) {
    stays_put &= std::abs(value - means[step]) <= tolerance;
  });
  return stays_put ? std::optional(means) : std::nullopt;
}

/// Counts the motors, looking only at as many rows as `map` has. Two steps are no evidence of a
/// motor.
std::size_t count_motors(const std::vector<Counter>& counters, const ScanRecord& map) {
  std::size_t count = 0;
  for (std::size_t axis = 0; axis < map.shape.size(); ++axis) {
    const auto is_motor = [&](const Counter& counter) {
      return motor_positions(std::span(counter.values).first(product(map.shape)), map, axis)
          .has_value();
    };
    if (map.shape[axis] > 2 && std::ranges::any_of(counters, is_motor)) ++count;
  }
  return count;
}

std::vector<ScanRecord> other_maps(const ScanRecord& scan, bool may_reshape) {
  std::vector<ScanRecord> maps{{scan.shape, !scan.zigzag, {}, {}}};
  const std::size_t rows = product(scan.shape);
  for (std::size_t line = 3; may_reshape && line <= rows / 2; ++line) {
    if (rows % line != 0) continue;
    for (const bool zigzag : {false, true}) maps.push_back({{rows / line, line}, zigzag, {}, {}});
  }
  return maps;
}

}  // namespace

bool is_clock(const Counter& counter) {
  return std::ranges::adjacent_find(counter.values, std::greater_equal()) == counter.values.end();
}

std::vector<Counter> find_motors(const ScanRecord& scan) {
  std::vector<Counter> motors(scan.shape.size(), {".", {}, {}});
  std::vector<std::reference_wrapper<const Counter>> counters(scan.copied.begin(),
                                                              scan.copied.end());
  std::ranges::stable_partition(counters, std::not_fn(is_clock));
  for (const Counter& counter : counters) {
    for (std::size_t axis = 0; axis < motors.size(); ++axis) {
      auto positions =
          motors[axis].values.empty() ? motor_positions(counter.values, scan, axis) : std::nullopt;
      if (!positions) continue;
      motors[axis] = {counter.name, counter.units, std::move(*positions)};
      break;
    }
  }
  return motors;
}

std::optional<ScanRecord> map_of_motors(const ScanRecord& scan, bool may_reshape) {
  // With fewer rows, a counter's noise may look like a motor.
  constexpr std::size_t kFewestRows = 8;
  // So many lines rule most maps out, at a fraction of the cost.
  constexpr std::size_t kFirstLines = 4;
  if (!scan.has_map() || scan.copied.empty() || product(scan.shape) < kFewestRows)
    return std::nullopt;
  std::size_t most = count_motors(scan.copied, scan);
  std::optional<ScanRecord> best;
  for (const ScanRecord& map : other_maps(scan, may_reshape)) {
    if (most >= map.shape.size()) break;
    ScanRecord start = map;
    start.shape.front() = std::min(start.shape.front(), kFirstLines);
    if (product(map.shape) == map.shape.back() || count_motors(scan.copied, start) == 0) continue;
    if (const std::size_t count = count_motors(scan.copied, map); count > most) {
      most = count;
      best = map;
    }
  }
  return best;
}

}  // namespace ringfold
