// The sums of a bin whose pixels must be compared with each other: azimuthal errors, sigma clipping
// and quantiles. The fast engines share the logic, and each supplies the loops over the pixels.
//
// A pixel's value x is its signal over its normalization, and its weight ω is c times its
// normalization, both in float32. Every decision follows from those, so all engines keep the same
// pixels.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "engine/shared_code.hpp"
#include "engine/statistic.hpp"

namespace ringfold {

/// Both ends belong to it.
struct ValueWindow {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

/// Sums over the pixels within a window, with d = x − centre.
struct Moments {
  double centre = 0;
  double count = 0;
  double weight = 0;
  double weight_d = 0;
  double weight2 = 0;
  double weight2_d = 0;
  double weight2_d2 = 0;
  /// Σ c² · the pixel's variance, if the error model gives pixels one.
  double variance = 0;
  float lowest = std::numeric_limits<float>::infinity();
  float highest = -std::numeric_limits<float>::infinity();

  [[nodiscard]] RINGFOLD_SHARED double mean() const { return centre + weight_d / weight; }

  /// Σ ω²(x − mean)²
  [[nodiscard]] RINGFOLD_SHARED double scatter() const {
    if (weight == 0 || lowest == highest) return 0;
    const double shift = weight_d / weight;
    return std::max(weight2_d2 - shift * (2 * weight2_d - shift * weight2), 0.0);
  }
};

/// Orders a bin's pixels by value, and equal ones by their place in the bin.
using SortKey = std::uint64_t;

RINGFOLD_SHARED inline SortKey sort_key(float value, std::uint32_t place) {
  // Adding 0 makes the two zeros of floating point one.
  value += 0.0F;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return SortKey{bits >> 31 != 0 ? ~bits : bits | 1U << 31} << 32 | place;
}

/// A pixel, and the running total of the shares in sorted order, before and after it.
struct RankedPixel {
  SortKey key;
  std::uint64_t before;
  std::uint64_t after;
};

/// Keeps the pixels that lie within the two quantiles, or reach over both.
template <class Bin>
RINGFOLD_SHARED void keep_quantiles(Bin& bin, const Statistic& statistic) {
  const std::uint64_t total = bin.total_share();
  if (total == 0) return;
  const auto position = [&](double quantile) {
    return std::min(static_cast<std::uint64_t>(std::rint(quantile * static_cast<double>(total))),
                    total);
  };
  const std::uint64_t from = position(statistic.low_quantile);
  const std::uint64_t to = position(statistic.high_quantile);
  const RankedPixel last = bin.first_reaching(to == 0 ? 1 : to);
  if (last.before <= from) {
    const bool between_two = from == last.after && from < total;
    bin.keep(last.key, between_two ? bin.first_reaching(from + 1).key : last.key);
    return;
  }
  const RankedPixel first = bin.first_reaching(from + 1);
  bin.keep(first.before == from ? first.key : first.key + 1,
           last.after == to ? last.key : last.key - 1);
}

template <class Bin>
RINGFOLD_SHARED Moments measure_accurately(Bin& bin, const Statistic& statistic,
                                           ValueWindow window) {
  // The scatter about a distant centre is a small difference of large sums.
  constexpr double kMostCancellation = 1e5;
  const Moments moments = bin.measure(window, 0);
  const bool needs_scatter = statistic.reports_scatter() || statistic.clips_by_scatter();
  if (!needs_scatter || moments.weight == 0 || moments.lowest == moments.highest ||
      moments.weight2_d2 <= kMostCancellation * moments.scatter()) {
    return moments;
  }
  return bin.measure(window, moments.mean());
}

/// How many standard deviations clipping allows: no fewer than Chauvenet's criterion does.
RINGFOLD_SHARED inline double clipping_factor(double threshold, double count) {
  constexpr double kRootTwoPi = 2.5066282746310002;
  return std::max(threshold, std::sqrt(2 * std::log(std::max(count, 3.0) / kRootTwoPi)));
}

/// By kind.
using BinTotals = std::array<float, kAllSumKinds>;

/// `Bin` holds one frame's valid pixels in one bin, and offers:
///   measure(window, centre)  their Moments
///   total_share()            the sum of their BinMajorPlan::shares
///   first_reaching(share)    the first RankedPixel whose `after` is at least that
///   keep(first, last)        drops those whose keys lie outside
template <class Bin>
RINGFOLD_SHARED BinTotals reduce_bin(Bin& bin, const Statistic& statistic) {
  if (statistic.rejection == Rejection::quantiles) keep_quantiles(bin, statistic);
  ValueWindow window;
  Moments moments = measure_accurately(bin, statistic, window);
  for (std::uint32_t i = 0; statistic.rejection == Rejection::clipping &&
                            i < statistic.most_iterations && moments.weight != 0;
       ++i) {
    const double variance = statistic.clips_by_scatter() ? moments.scatter() : moments.variance;
    const double reach =
        clipping_factor(statistic.threshold, moments.count) * std::sqrt(variance / moments.weight2);
    window = {std::max(window.low, static_cast<float>(moments.mean() - reach)),
              std::min(window.high, static_cast<float>(moments.mean() + reach))};
    if (moments.lowest >= window.low && moments.highest <= window.high) break;
    moments = measure_accurately(bin, statistic, window);
  }
  return {static_cast<float>(moments.weight_d + moments.centre * moments.weight),
          static_cast<float>(moments.weight),
          static_cast<float>(statistic.reports_scatter() ? moments.scatter() : moments.variance),
          static_cast<float>(moments.count), static_cast<float>(moments.weight2)};
}

}  // namespace ringfold
