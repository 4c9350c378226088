// The sums that do not depend on a frame's counts, only on which of its pixels are valid.
//
// The fused pass takes them from the plan and subtracts the terms of each invalid pixel. They are
// kept in fixed point, where subtraction is exact: a bin that loses all its pixels comes out as 0,
// and one that keeps a sliver of a pixel keeps that sliver's value.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/reduction.hpp"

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

/// One for each kind of sum: the dark's share of the signal, the normalization, and the variance
/// of pixels that hold no more than the error model's floor.
using ConstantTerms = std::array<ExactSum, kSumKinds>;

class BinConstants {
 public:
  BinConstants(const Pattern& pattern, std::size_t threads);

  /// Adds a pixel's terms to those of its bins.
  void add_pixel(std::size_t pixel, std::span<ConstantTerms> by_bin) const;

  [[nodiscard]] double remaining(std::size_t bin, std::size_t kind,
                                 const ConstantTerms& lost) const {
    return totals_[bin][kind].minus(lost[kind]) / scales_[kind];
  }

  /// Per bin, what remains when nothing is lost.
  [[nodiscard]] std::span<const double> whole(std::size_t kind) const { return whole_[kind]; }

 private:
  [[nodiscard]] std::array<double, kSumKinds> terms_of(std::size_t pixel, double weight) const;

  const Plan& plan_;
  double variance_floor_;
  /// Powers of two that bring every term within ±1.
  std::array<double, kSumKinds> scales_{};
  std::vector<ConstantTerms> totals_;
  std::array<std::vector<double>, kSumKinds> whole_;
};

}  // namespace ringfold::cpu
