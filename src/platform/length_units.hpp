// The units of length that files name.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "platform/choice.hpp"
#include "platform/text.hpp"

namespace ringfold {

/// Returns nothing for a word that is no unit of length.
inline std::optional<double> metres_per(std::string_view unit) {
  constexpr auto kSpellings = std::to_array<Choice<double>>({
      {"m meter meters metre metres", 1},
      {"cm centimeter centimeters centimetre centimetres", 1e-2},
      {"mm millimeter millimeters millimetre millimetres", 1e-3},
      {"um \u00b5m \u03bcm \xb5m micron microns micrometer micrometers micrometre micrometres",
       1e-6},
      {"nm", 1e-9},
  });
  const std::string word = to_lower(trim(unit));
  for (const auto& [spellings, metres] : kSpellings) {
    for (const std::string_view spelling : split(spellings, ' ')) {
      if (spelling == word) return metres;
    }
  }
  return std::nullopt;
}

}  // namespace ringfold
