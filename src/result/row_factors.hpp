// The four counters that a row's pattern is corrected for.
#pragma once

#include <array>
#include <cmath>
#include <string_view>

#include "result/description.hpp"

namespace ringfold {

struct FactorRule {
  /// This is the name of its option.
  std::string_view name;
  std::optional<Counter> ScanRecord::* counter;
  double RowFactors::* value;
  double lowest;
  double highest;
  /// This says the same in words.
  std::string_view wanted;

  [[nodiscard]] bool allows(double number) const { return number >= lowest && number <= highest; }
};

/// Anything smaller is the noise of a zero, and would take intensities beyond the range of float32.
inline constexpr double kLeastDivisor = 1e-25;

inline constexpr auto kFactorRules = std::to_array<FactorRule>({
    {"monitor", &ScanRecord::monitor, &RowFactors::monitor, kLeastDivisor, 1e100,
     "a number above 0"},
    // Noise may take a transmission above 1. Percentages and a diode's counts lie far above.
    {"transmission", &ScanRecord::transmission, &RowFactors::transmission, 1e-9, 2,
     "a fraction above 0 and at most 2"},
    {"thickness", &ScanRecord::thickness, &RowFactors::thickness_mm, 1e-9, 1e9, "a number above 0"},
    {"background_scale", &ScanRecord::background_scale, &RowFactors::background_scale, 0, 1e25,
     "a number from 0 up"},
});

inline RowFactors factors_of(const ScanRecord& scan, std::size_t row) {
  RowFactors factors;
  for (const FactorRule& rule : kFactorRules) {
    if (const auto& counter = scan.*rule.counter) factors.*rule.value = counter->values[row];
  }
  return factors;
}

/// Returns the mean, over the depth of scattering in a flat sample, of the share of the photons
/// that gets out, relative to the share of the direct beam. `excess_path` is 1/cos 2θ - 1.
inline double plate_factor(double transmission, double excess_path) {
  const double depth = -std::log(transmission) * excess_path;
  return depth == 0 ? 1 : -std::expm1(-depth) / depth;
}

}  // namespace ringfold
