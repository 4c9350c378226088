// How the pixels of a bin become its sums.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/error_model.hpp"
#include "engine/sum_kinds.hpp"

namespace ringfold {

enum class Rejection : std::uint8_t { none, clipping, quantiles };

struct Statistic {
  ErrorModel error_model = ErrorModel::none;
  Rejection rejection = Rejection::none;
  /// For clipping, in standard deviations.
  double threshold = 0;
  std::uint32_t most_iterations = 0;
  /// The share of the bin that is kept, from 0 to 1. They are equal for a median.
  double low_quantile = 0;
  double high_quantile = 1;
  /// Also gives the count and Σ(c·n)², which pyFAI's results hold.
  bool all_sums = false;
  /// Keeps pyFAI's floor for each pixel, its clipping and its errors of azimuthal scatter and of
  /// quantiles, although these are wrong for weak signals or small bins.
  bool as_pyfai = false;
  /// For quantiles: the square of `quantile_error_factor`.
  double quantile_variance_factor = 1;

  [[nodiscard]] constexpr bool has_errors() const { return error_model != ErrorModel::none; }
  [[nodiscard]] constexpr std::size_t sum_kinds() const {
    if (all_sums) return kAllSumKinds;
    return has_errors() ? kSumKinds : kSumKinds - 1;
  }
  [[nodiscard]] constexpr bool reports_scatter() const {
    return error_model == ErrorModel::azimuthal;
  }
  [[nodiscard]] constexpr bool uses_pixel_variance() const {
    return has_errors() && !reports_scatter();
  }
  [[nodiscard]] constexpr bool clips_by_scatter() const {
    return rejection == Rejection::clipping &&
           (!uses_pixel_variance() || error_model == ErrorModel::hybrid);
  }
  /// The least variance that the Poisson models give a pixel.
  [[nodiscard]] constexpr float variance_floor() const {
    return as_pyfai && error_model != ErrorModel::poisson_unbiased ? 1 : 0;
  }
  /// Whether a bin's variance is at least that of one photon.
  [[nodiscard]] constexpr bool has_photon_floor() const {
    return !as_pyfai && (error_model == ErrorModel::poisson || error_model == ErrorModel::hybrid);
  }
  /// Whether the error follows from all of a bin's pixels, and not from those that are kept.
  [[nodiscard]] constexpr bool has_quantile_errors() const {
    return rejection == Rejection::quantiles && has_errors() && !as_pyfai;
  }
  /// Whether each pixel's terms follow from its own value, so that they can be added in any order.
  [[nodiscard]] constexpr bool additive() const {
    return rejection == Rejection::none && !reports_scatter() &&
           error_model != ErrorModel::variance;
  }
};

/// The quantiles of a normal distribution at one standard deviation from its mean.
inline constexpr double kLowSigmaQuantile = 0.1587;
inline constexpr double kHighSigmaQuantile = 0.8413;

/// The error of the mean between two quantiles, or of one quantile, over that of the plain mean.
double quantile_error_factor(double low_quantile, double high_quantile);

}  // namespace ringfold
