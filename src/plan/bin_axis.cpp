#include "plan/bin_axis.hpp"

#include <cmath>
#include <numbers>

#include "platform/fail.hpp"

namespace ringfold {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// As in pyFAI, the upper edge grows by one float32 step so that the farthest pixel is inside.
double stretched(double high) {
  constexpr double kFactor = 1 + double{std::numeric_limits<float>::epsilon()};
  return high > 0 ? high * kFactor : high / kFactor;
}

}  // namespace

Interval base_range(const Unit& unit, Interval range) {
  if (unit.kind != UnitKind::azimuth) return {range.low / unit.scale, range.high / unit.scale};
  const auto wrapped = [](double degrees) {
    return degrees - 360 * std::floor(degrees / 360 + 0.5);
  };
  const double low = wrapped(range.low);
  // By the difference, so that rounding cannot turn a whole circle into a sliver.
  const double width =
      range.high > range.low ? range.high - range.low : range.high - range.low + 360;
  return {low / 360 * kTurn, (low + width) / 360 * kTurn};
}

BinAxis::BinAxis(const AxisRequest& request, Interval span, bool holds_all)
    : request_(request), bins_(request.edges.empty() ? request.bins : request.edges.size() - 1) {
  const Interval range = request.range ? base_range(request.unit, *request.range) : span;
  for (const double edge : request.edges) edges_.push_back(edge / request.unit.scale);
  if (!edges_.empty()) {
    // The last bin includes its upper edge.
    edges_.back() = std::nextafter(edges_.back(), std::numeric_limits<double>::infinity());
  } else if (!(stretched(range.high) > range.low)) {
    fail("the unmasked pixels span no range of {}", request.unit.name);
  } else if (request.logarithmic) {
    space_by_ratio(range);
  } else {
    space_evenly(range);
  }

  if (holds_all && edges_.empty() && !request.range) {
    walls_ = {0, std::min(position(range.high), std::nextafter(last_edge_, 0.0))};
  } else if (request.unit.kind == UnitKind::positive) {
    walls_.low = position(0);
  } else if (request.unit.kind == UnitKind::azimuth) {
    period_ = kTurn / step_;
    // The stretch must not make a whole circle overlap itself.
    last_edge_ = std::min(last_edge_, period_);
  }
}

void BinAxis::space_evenly(Interval range) {
  origin_ = range.low;
  last_edge_ = static_cast<double>(bins_);
  step_ = (stretched(range.high) - range.low) / last_edge_;
}

void BinAxis::space_by_ratio(Interval range) {
  const double ratio = stretched(range.high) / range.low;
  for (std::size_t bin = 0; bin <= bins_; ++bin) {
    edges_.push_back(range.low *
                     std::pow(ratio, static_cast<double>(bin) / static_cast<double>(bins_)));
  }
}

Axis BinAxis::describe() const {
  Axis axis{request_.unit, request_.edges, {}};
  const double scale = request_.unit.scale;
  const auto even = [&](double place) { return (origin_ + place * step_) * scale; };
  for (std::size_t bin = 0; request_.edges.empty() && bin <= bins_; ++bin)
    axis.edges.push_back(edges_.empty() ? even(static_cast<double>(bin)) : edges_[bin] * scale);
  for (std::size_t bin = 0; bin < bins_; ++bin) {
    const double low = axis.edges[bin];
    const double high = axis.edges[bin + 1];
    const double uneven = request_.logarithmic ? std::sqrt(low * high) : 0.5 * (low + high);
    axis.centres.push_back(edges_.empty() ? even(static_cast<double>(bin) + 0.5) : uneven);
  }
  return axis;
}

}  // namespace ringfold
