// The sums that do not depend on a frame's counts, only on which of its pixels are valid.
//
// The passes take them from the plan and subtract the terms of each invalid pixel. They are
// kept in fixed point, where subtraction is exact: a bin that loses all its pixels comes out as 0,
// and one that keeps a sliver of a pixel keeps that sliver's value.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/sums.hpp"

namespace ringfold::cpu {

/// A sum of terms within ±1, each cut off at 2^-70. It has room for a term from every pixel.
struct ExactSum {
  static constexpr double kDigit = 0x1p35;

  std::int64_t coarse = 0;
  std::int64_t fine = 0;

  void add(double term) {
    const double scaled = term * kDigit;
    const auto whole = static_cast<std::int64_t>(scaled);
    coarse += whole;
    fine += static_cast<std::int64_t>((scaled - static_cast<double>(whole)) * kDigit);
  }

  ExactSum& operator+=(const ExactSum& other) {
    coarse += other.coarse;
    fine += other.fine;
    return *this;
  }

  [[nodiscard]] double minus(const ExactSum& other) const {
    return (static_cast<double>(coarse - other.coarse) +
            static_cast<double>(fine - other.fine) / kDigit) /
           kDigit;
  }
};

/// One frame's sums over its counts, in float64, with a bin every `stride` values.
struct CountedSums {
  /// Σ c · count
  const double* signal;
  /// Σ c² · max(count − the error model's floor, 0). Null without an error model.
  const double* variance;
  std::size_t stride;

  [[nodiscard]] const double* kind(std::size_t number) const {
    if (number == kSignal) return signal;
    return number == kVariance ? variance : nullptr;
  }
};

/// Memory that `leave_out` works in, and leaves clear.
struct LostTerms {
  std::vector<ExactSum> terms;
  std::vector<bool> by_bin;
};

/// For the signal, the constant is the dark's share, and for the variance, that of the floor.
/// With azimuthal errors, the signal has none, and the variance's place holds Σ(c·n)³.
class BinConstants {
 public:
  using Terms = std::array<double, kAllSumKinds>;

  BinConstants(const Pattern& pattern, std::size_t threads);

  /// Writes the sums of some bins, as if every pixel were valid.
  void complete(const CountedSums& counted, std::size_t first_bin, std::size_t end_bin,
                const BinSums<float>& sums) const;

  /// Writes those of the bins that these pixels belong to again, without them.
  void leave_out(std::span<const std::uint32_t> pixels, const CountedSums& counted,
                 const BinSums<float>& sums, LostTerms& lost) const;

  /// Returns a bin's constants if every pixel is valid.
  [[nodiscard]] Terms whole(std::size_t bin) const;
  /// Calls `visit` with each bin that these pixels belong to, and its constants without them.
  void for_each_rest(std::span<const std::uint32_t> pixels, LostTerms& lost,
                     const std::function<void(std::size_t bin, const Terms& rest)>& visit) const;
  /// No term of this kind is larger, and the sums' precision is a share of it.
  [[nodiscard]] double bound(std::size_t kind) const { return 1 / scales_[kind]; }

 private:
  [[nodiscard]] Terms terms_of(std::size_t pixel, double weight) const;
  /// `by_bin` is [bin][kind].
  void add_pixel(std::size_t pixel, std::span<ExactSum> by_bin) const;
  [[nodiscard]] double remaining(std::size_t bin, std::size_t kind, const ExactSum& lost) const {
    return totals_[bin * kinds_ + kind].minus(lost) / scales_[kind];
  }

  const Plan& plan_;
  bool is_for_scatter_;
  std::size_t kinds_;
  double variance_floor_;
  /// Powers of two that bring every term within ±1.
  Terms scales_{};
  std::vector<ExactSum> totals_;
  /// [kind][bin]: what remains when nothing is lost.
  std::vector<double> whole_;
};

}  // namespace ringfold::cpu
