// Where a pixel's variance comes from.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ringfold {

enum class ErrorModel : std::uint8_t {
  none,
  /// max(0, raw), and at least one photon for a bin.
  poisson,
  /// max(0, raw)
  poisson_unbiased,
  /// max(1, raw)
  poisson_pyfai,
  /// The scatter of the bin's pixels.
  azimuthal,
  /// Clips as `azimuthal`, and reports as `poisson`.
  hybrid,
  /// The user's image.
  variance,
};

struct NamedErrorModel {
  std::string_view name;
  ErrorModel value;
};

inline constexpr auto kErrorModels = std::to_array<NamedErrorModel>({
    {"none", ErrorModel::none},
    {"poisson", ErrorModel::poisson},
    {"poisson-unbiased", ErrorModel::poisson_unbiased},
    {"poisson-pyfai", ErrorModel::poisson_pyfai},
    {"azimuthal", ErrorModel::azimuthal},
    {"hybrid", ErrorModel::hybrid},
    {"variance", ErrorModel::variance},
});

}  // namespace ringfold
