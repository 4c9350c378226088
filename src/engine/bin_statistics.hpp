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

/// Bounds the correction of the scatter in a bin that one pixel all but fills.
inline constexpr float kLeastFreedom = 1e-4F;

/// Whether the raw value behind x was a whole number, to within the roundings of float32.
RINGFOLD_SHARED inline bool is_whole_count(float x, float normalization, float dark) {
  const float signal = x * normalization;
  const float raw = signal + dark;
  return std::abs(raw - std::rint(raw)) <= 1e-6F * (std::abs(signal) + std::abs(dark));
}

/// Sums over the pixels within a window, with d = x − centre.
struct Moments {
  double centre = 0;
  double count = 0;
  double weight = 0;
  double weight_d = 0;
  double weight2 = 0;
  double weight2_d = 0;
  double weight2_d2 = 0;
  double weight3 = 0;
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
  /// Pixels lie closer to their own mean than to the true one. This undoes that, as n − 1 in the
  /// place of n does for equal weights.
  [[nodiscard]] RINGFOLD_SHARED double unbiased_scatter() const {
    if (weight == 0) return 0;
    const double freedom = 1 - 2 * weight3 / (weight * weight2) + weight2 / (weight * weight);
    return scatter() / std::max(freedom, double{kLeastFreedom});
  }
};

/// The Moments that do not depend on the pixels' values.
struct BinWeights {
  double count = 0;
  double weight = 0;
  double weight2 = 0;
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

RINGFOLD_SHARED inline float value_of(SortKey key) {
  auto bits = static_cast<std::uint32_t>(key >> 32);
  bits = bits >> 31 != 0 ? bits & ~(1U << 31) : ~bits;
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// A pixel, and the running total of the shares in sorted order, before and after it.
struct RankedPixel {
  SortKey key;
  std::uint64_t before;
  std::uint64_t after;
};

RINGFOLD_SHARED inline std::uint64_t position_of(double quantile, std::uint64_t total) {
  return std::min(static_cast<std::uint64_t>(std::rint(quantile * static_cast<double>(total))),
                  total);
}

template <class Bin>
RINGFOLD_SHARED RankedPixel pixel_at(Bin& bin, double quantile, std::uint64_t total) {
  return bin.first_reaching(std::max<std::uint64_t>(position_of(quantile, total), 1));
}

/// The variance of the bin's intensity, before any pixel is dropped. The scatter of one pixel is
/// taken so that spots do not enter it. `last` is the pixel at the upper quantile.
template <class Bin>
RINGFOLD_SHARED double quantile_variance(Bin& bin, const Statistic& statistic, std::uint64_t total,
                                         const RankedPixel& last) {
  const BinWeights all = bin.weigh();
  if (all.weight == 0) return 0;
  double of_pixel = 0;
  if (statistic.reports_scatter()) {
    const double low = value_of(pixel_at(bin, kLowSigmaQuantile, total).key);
    const double high = value_of(pixel_at(bin, kHighSigmaQuantile, total).key);
    of_pixel = (high - low) * (high - low) / 4;
  } else {
    const float median =
        value_of(statistic.high_quantile == 0.5 ? last.key : pixel_at(bin, 0.5, total).key);
    const Moments level = bin.measure({median, median}, 0);
    of_pixel = level.variance / level.weight2;
    if (statistic.has_photon_floor())
      of_pixel = std::max(of_pixel, all.count / (all.weight * all.weight));
  }
  return statistic.quantile_variance_factor * of_pixel * all.weight2 / (all.weight * all.weight);
}

/// Keeps the pixels that lie within the two quantiles, or reach over both.
template <class Bin>
RINGFOLD_SHARED void keep_quantiles(Bin& bin, const Statistic& statistic, std::uint64_t total,
                                    const RankedPixel& last) {
  const std::uint64_t from = position_of(statistic.low_quantile, total);
  const std::uint64_t to = position_of(statistic.high_quantile, total);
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
  const bool needs_scatter =
      statistic.reports_scatter() || statistic.rejection == Rejection::clipping;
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

/// The values that one round of clipping leaves.
template <class Bin>
RINGFOLD_SHARED ValueWindow clipping_window(Bin& bin, const Moments& moments,
                                            const Statistic& statistic) {
  const double variance = statistic.clips_by_scatter() ? moments.scatter() : moments.variance;
  const double factor = clipping_factor(statistic.threshold, moments.count);
  const double reach = factor * std::sqrt(variance / moments.weight2);
  const double mean = moments.mean();
  ValueWindow window{static_cast<float>(mean - reach), static_cast<float>(mean + reach)};
  if (statistic.as_pyfai) return window;

  // In a weak signal one photon lies many deviations out. Bernstein's bound on the tail keeps it.
  if (moments.highest > window.high && bin.holds_whole_counts())
    window.high =
        static_cast<float>(mean + reach + factor * factor / 6 * moments.count / moments.weight);
  if (!(moments.scatter() > 4 * variance)) return window;
  // Outliers can move the mean out of the model's reach of all other pixels, so they go first.
  const double above = moments.highest - mean;
  const double below = mean - moments.lowest;
  if (above > 2 * below) return {ValueWindow{}.low, window.high};
  if (below > 2 * above) return {window.low, ValueWindow{}.high};
  const double wide_reach = factor * std::sqrt(moments.scatter() / moments.weight2);
  if (std::max(above, below) <= wide_reach) return window;
  return {static_cast<float>(mean - wide_reach), static_cast<float>(mean + wide_reach)};
}

/// By kind.
using BinTotals = std::array<float, kAllSumKinds>;

RINGFOLD_SHARED inline BinTotals totals_of(const Moments& moments, const Statistic& statistic,
                                           double variance_of_quantile) {
  double variance = moments.variance;
  if (statistic.reports_scatter())
    variance = statistic.as_pyfai ? moments.scatter() : moments.unbiased_scatter();
  if (statistic.has_quantile_errors())
    variance = variance_of_quantile * moments.weight * moments.weight;
  return {static_cast<float>(moments.weight_d + moments.centre * moments.weight),
          static_cast<float>(moments.weight), static_cast<float>(variance),
          static_cast<float>(moments.count), static_cast<float>(moments.weight2)};
}

/// `Bin` holds one frame's valid pixels in one bin, and offers:
///   measure(window, centre)  their Moments
///   total_share()            the sum of their BinMajorPlan::shares
///   weigh()                  their BinWeights; this and the next two come after total_share()
///   first_reaching(share)    the first RankedPixel whose `after` is at least that
///   keep(first, last)        drops those whose keys lie outside
///   holds_whole_counts()     whether they all pass is_whole_count
template <class Bin>
RINGFOLD_SHARED BinTotals reduce_bin(Bin& bin, const Statistic& statistic) {
  double variance_of_quantile = 0;
  const std::uint64_t total = statistic.rejection == Rejection::quantiles ? bin.total_share() : 0;
  if (total > 0) {
    const RankedPixel last = pixel_at(bin, statistic.high_quantile, total);
    if (statistic.has_quantile_errors())
      variance_of_quantile = quantile_variance(bin, statistic, total, last);
    keep_quantiles(bin, statistic, total, last);
  }
  ValueWindow window;
  Moments moments = measure_accurately(bin, statistic, window);
  for (std::uint32_t i = 0; statistic.rejection == Rejection::clipping &&
                            i < statistic.most_iterations && moments.weight != 0;
       ++i) {
    const ValueWindow left = clipping_window(bin, moments, statistic);
    window = {std::max(window.low, left.low), std::min(window.high, left.high)};
    if (moments.lowest >= window.low && moments.highest <= window.high) {
      // After a round that drops nothing, pyFAI reports the count that it has raised for Chauvenet.
      if (statistic.as_pyfai) moments.count = std::max(moments.count, 3.0);
      break;
    }
    moments = measure_accurately(bin, statistic, window);
  }
  return totals_of(moments, statistic, variance_of_quantile);
}

}  // namespace ringfold
