// The bins along one coordinate.
//
// Pixels are split in positions. On an even axis those count bins, as pyFAI's do, and on any other
// they are the values themselves, so that a pixel's area is never distorted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "plan/binning.hpp"
#include "plan/plan.hpp"

namespace ringfold {

/// Consecutive bins.
struct BinRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

/// A request's range in the base unit. An azimuth's starts within ±π, and ends above its start.
Interval base_range(const Unit& unit, Interval range);

class BinAxis {
 public:
  /// `span`, in the base unit, is the range if the request has none. If it `holds_all`, nothing
  /// lies outside it but what splitting has pushed there, and that goes to the end bins.
  BinAxis(const AxisRequest& request, Interval span, bool holds_all);

  [[nodiscard]] std::size_t bins() const { return bins_; }
  /// In positions; 0 unless pixels come round into the range again.
  [[nodiscard]] double period() const { return period_; }

  [[nodiscard]] double position(double value) const { return (value - origin_) / step_; }
  [[nodiscard]] Interval position(Interval values) const {
    return {position(values.low), position(values.high)};
  }
  [[nodiscard]] double edge(std::size_t bin) const {
    if (!edges_.empty()) return edges_[bin];
    return bin == bins_ ? last_edge_ : static_cast<double>(bin);
  }

  /// No pixel can really lie beyond these positions, so what seems to counts as lying on them.
  [[nodiscard]] Interval walls() const { return walls_; }
  [[nodiscard]] double within_walls(double place) const {
    return std::clamp(place, walls_.low, walls_.high);
  }

  /// None if the extent, in positions, misses the axis.
  [[nodiscard]] BinRange touched(Interval extent) const {
    const double low = within_walls(extent.low);
    const double high = within_walls(extent.high);
    if (!(high >= edge(0) && low < edge(bins_))) return {};
    return {bin_at(low), bin_at(high) - bin_at(low) + 1};
  }

  [[nodiscard]] Axis describe() const;

 private:
  void space_evenly(Interval range);
  void space_by_ratio(Interval range);

  [[nodiscard]] std::uint32_t bin_at(double place) const {
    if (edges_.empty())
      return static_cast<std::uint32_t>(std::clamp(place, 0.0, static_cast<double>(bins_ - 1)));
    const auto inner = edges_.begin() + 1;
    return static_cast<std::uint32_t>(std::upper_bound(inner, edges_.end() - 1, place) - inner);
  }

  AxisRequest request_;
  std::size_t bins_;
  double origin_ = 0;
  double step_ = 1;
  double last_edge_ = 0;
  /// Empty on an even axis.
  std::vector<double> edges_;
  double period_ = 0;
  Interval walls_{-std::numeric_limits<double>::infinity(),
                  std::numeric_limits<double>::infinity()};
};

}  // namespace ringfold
