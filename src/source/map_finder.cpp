#include "source/map_finder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "platform/interruption.hpp"
#include "result/products/scan_motors.hpp"

namespace ringfold {
namespace {

/// A grid with more points than this for each row is no raster, but a spiral or a diagonal.
constexpr std::size_t kMostPointsPerRow = 3;
/// Steps may differ by up to two to this power.
constexpr int kMostHalvings = 8;
constexpr int kPhases = 8;

/// Holds one way to cut a counter's range into the steps of a motor.
struct Steps {
  const Counter* counter;
  /// These lie between the steps, and ascend.
  std::vector<double> cuts;
  /// This counts how often the step differs from that of the row before.
  std::size_t moves = 0;

  [[nodiscard]] std::size_t count() const { return cuts.size() + 1; }
  [[nodiscard]] std::size_t of(std::size_t row) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(cuts, counter->values[row]) -
                                    cuts.begin());
  }
};

/// Cuts at each gap that is wider than `least_gap`.
std::vector<double> cut_at_gaps(const std::vector<double>& sorted, double least_gap) {
  std::vector<double> cuts;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i] - sorted[i - 1] > least_gap)
      cuts.push_back(std::midpoint(sorted[i - 1], sorted[i]));
  }
  return cuts;
}

/// Where the steps are even but for some that are absent, this adds those, so that they show as
/// holes. Otherwise it returns `cuts`.
std::vector<double> with_absent_steps(const std::vector<double>& sorted,
                                      const std::vector<double>& cuts) {
  std::vector<double> centres;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = centres.size() < cuts.size()
                         ? std::upper_bound(first, sorted.end(), cuts[centres.size()])
                         : sorted.end();
    centres.push_back(first[(end - first) / 2]);
    first = end;
  }
  std::vector<double> moves;
  for (std::size_t i = 1; i < centres.size(); ++i) moves.push_back(centres[i] - centres[i - 1]);
  const double least_move = std::ranges::min(moves);
  std::vector<double> even;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const double steps = std::round(moves[i] / least_move);
    if (std::abs(moves[i] / least_move - steps) > 0.2 ||
        static_cast<double>(even.size()) + steps > static_cast<double>(sorted.size()))
      return cuts;
    for (std::size_t step = 0; step < static_cast<std::size_t>(steps); ++step)
      even.push_back(
          steps == 1 ? cuts[i] : centres[i] + moves[i] * (static_cast<double>(step) + 0.5) / steps);
  }
  return even;
}

/// Returns how far the counter moves from row to row within a line, or 0.
double usual_move(const std::vector<double>& values) {
  std::vector<double> moves;
  for (std::size_t row = 2; row + 1 < values.size(); ++row) {
    const double move = values[row] - values[row - 1];
    if (move * (values[row - 1] - values[row - 2]) > 0 &&
        move * (values[row + 1] - values[row]) > 0)
      moves.push_back(std::abs(move));
  }
  if (moves.empty()) return 0;
  std::ranges::sort(moves);
  const double median = moves[moves.size() / 2];
  // The jitter cancels in the mean, as it does not in the median.
  std::erase_if(moves, [&](double move) { return move > 1.7 * median; });
  return std::reduce(moves.begin(), moves.end()) / static_cast<double>(moves.size());
}

std::vector<Steps> possible_steps(const Counter& counter) {
  std::vector<double> sorted = counter.values;
  std::erase_if(sorted, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(sorted);
  if (sorted.empty() || sorted.front() == sorted.back()) return {};
  std::vector<Steps> found;
  const auto add = [&](std::vector<double> cuts) {
    // The other axis has two steps or more, of which the last may hardly have begun.
    if (cuts.empty() || cuts.size() + 1 >= sorted.size() ||
        (!found.empty() && found.back().cuts == cuts))
      return;
    Steps& steps = found.emplace_back(Steps{&counter, std::move(cuts)});
    for (std::size_t row = 1, last = steps.of(0); row < counter.values.size(); ++row) {
      const std::size_t step = steps.of(row);
      steps.moves += std::exchange(last, step) != step ? 1U : 0U;
    }
  };
  double widest_gap = 0;
  for (std::size_t i = 1; i < sorted.size(); ++i)
    widest_gap = std::max(widest_gap, sorted[i] - sorted[i - 1]);
  for (int halvings = 1; halvings <= kMostHalvings; ++halvings) {
    check_interruption();
    const std::vector<double> cuts = cut_at_gaps(sorted, std::ldexp(1.2 * widest_gap, -halvings));
    add(with_absent_steps(sorted, cuts));
  }
  // In a fly scan the lines lag behind their motor, and leave no gaps. Its steps are even instead.
  const double move = usual_move(counter.values);
  const double steps = (sorted.back() - sorted.front()) / move;
  for (int phase = 0; phase < kPhases && steps < static_cast<double>(sorted.size()); ++phase) {
    check_interruption();
    std::vector<double> cuts;
    const double first = (phase + 0.5) / kPhases;
    while (first + static_cast<double>(cuts.size()) < steps)
      cuts.push_back(sorted.front() + (first + static_cast<double>(cuts.size())) * move);
    add(std::move(cuts));
  }
  return found;
}

/// Returns nothing if two rows share a point, unless the earlier is of an aborted try at its line.
std::optional<FoundMap> place_rows(const Steps& slow, const Steps& fast) {
  const std::size_t rows = slow.counter->values.size();
  FoundMap map{{slow.count(), fast.count()}, std::vector<std::int64_t>(rows, -1)};
  std::vector<bool> is_taken(slow.count() * fast.count());
  std::vector<std::size_t> placed(slow.count());
  std::vector<std::size_t> repeated(slow.count());
  for (std::size_t row = rows; row-- > 0;) {
    if (!std::isfinite(slow.counter->values[row]) || !std::isfinite(fast.counter->values[row]))
      continue;
    const std::size_t line = slow.of(row);
    const std::size_t place = line * fast.count() + fast.of(row);
    if (is_taken[place]) {
      if (++repeated[line] >= placed[line]) return std::nullopt;
      ++map.repeated_rows;
      continue;
    }
    // The later try must have covered all of the earlier one.
    if (repeated[line] > 0) return std::nullopt;
    is_taken[place] = true;
    ++placed[line];
    map.places[row] = static_cast<std::int64_t>(place);
  }
  // If most lines begin with a repeat, the steps are too coarse for them.
  const auto is_repeated = [](std::size_t count) { return count > 0; };
  if (2 * static_cast<std::size_t>(std::ranges::count_if(repeated, is_repeated)) > slow.count())
    return std::nullopt;
  return map;
}

bool are_its_motors(const Steps& slow, const Steps& fast, const FoundMap& map) {
  ScanRecord scan{map.shape, false, {}, {*slow.counter, *fast.counter}};
  scan.places = map.places;
  const std::vector<Counter> motors = find_motors(scan);
  return motors[0].name == slow.counter->name && motors[1].name == fast.counter->name;
}

std::optional<FoundMap> choose_map(const std::vector<Steps>& all) {
  std::optional<FoundMap> best;
  std::size_t fewest_faults = 0;
  for (const Steps& slow : all) {
    for (const Steps& fast : all) {
      check_interruption();
      const std::size_t rows = slow.counter->values.size();
      const std::size_t points = slow.count() * fast.count();
      if (slow.counter == fast.counter || slow.moves >= fast.moves ||
          points > kMostPointsPerRow * rows)
        continue;
      std::optional<FoundMap> map = place_rows(slow, fast);
      if (!map) continue;
      const auto unplaced = static_cast<std::size_t>(std::ranges::count(map->places, -1));
      const std::size_t holes = points - (rows - unplaced);
      const std::size_t faults = holes + 2 * unplaced;
      if ((best && faults >= fewest_faults) || !are_its_motors(slow, fast, *map)) continue;
      if (faults == 0) return map;
      best = std::move(map);
      fewest_faults = faults;
    }
  }
  return best;
}

}  // namespace

std::optional<FoundMap> find_map(const std::vector<Counter>& counters) {
  // Where there are other counters to choose from, a map against time is not the one that is meant.
  const bool takes_clocks = std::ranges::count_if(counters, std::not_fn(is_clock)) < 2;
  std::vector<Steps> all;
  for (const Counter& counter : counters) {
    if (takes_clocks || !is_clock(counter))
      std::ranges::move(possible_steps(counter), std::back_inserter(all));
  }
  return choose_map(all);
}

}  // namespace ringfold
