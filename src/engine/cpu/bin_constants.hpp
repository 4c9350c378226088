// The sums that do not depend on a frame's counts, only on which of its pixels are valid.
//
// The fused pass takes them from the plan and subtracts the terms of each invalid pixel. They are
// kept in fixed point, where subtraction is exact: a bin that loses all its pixels comes out as 0,
// and one that keeps a sliver of a pixel keeps that sliver's value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "plan/plan.hpp"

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

struct ConstantTerms {
  ExactSum normalization;
  /// Σ c², the variance of pixels that hold at most one count.
  ExactSum variance_floor;
};

class BinConstants {
 public:
  BinConstants(const Plan& plan, std::size_t threads);

  void add(ConstantTerms& terms, double weight, double normalization) const {
    terms.normalization.add(weight * normalization * normalization_scale_);
    terms.variance_floor.add(weight * weight * variance_scale_);
  }

  [[nodiscard]] double normalization(std::size_t bin, const ConstantTerms& lost) const {
    return totals_[bin].normalization.minus(lost.normalization) / normalization_scale_;
  }

  [[nodiscard]] double variance_floor(std::size_t bin, const ConstantTerms& lost) const {
    return totals_[bin].variance_floor.minus(lost.variance_floor) / variance_scale_;
  }

 private:
  /// Powers of two that bring every term within ±1.
  double normalization_scale_ = 1;
  double variance_scale_ = 1;
  std::vector<ConstantTerms> totals_;
};

}  // namespace ringfold::cpu
