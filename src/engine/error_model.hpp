// Where a pixel's variance comes from.
#pragma once

#include <array>
#include <cstdint>

#include "base/choice.hpp"

namespace ringfold {

enum class ErrorModel : std::uint8_t {
  none,
  /// max(1, raw)
  poisson,
  /// max(0, raw)
  poisson_unbiased,
  /// The scatter of the bin's pixels.
  azimuthal,
  /// Clips as `azimuthal`, and reports as `poisson`.
  hybrid,
  /// The user's image.
  variance,
};

inline constexpr auto kErrorModels = std::to_array<Choice<ErrorModel>>({
    {"none", ErrorModel::none},
    {"poisson", ErrorModel::poisson},
    {"poisson-unbiased", ErrorModel::poisson_unbiased},
    {"azimuthal", ErrorModel::azimuthal},
    {"hybrid", ErrorModel::hybrid},
    {"variance", ErrorModel::variance},
});

}  // namespace ringfold
