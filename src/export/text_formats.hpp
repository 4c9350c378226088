// The text formats of patterns, laid out as the programs that read them expect.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "export/pattern.hpp"

namespace ringfold {

/// What a header may say.
struct PatternLabel {
  /// A user's text, which may hold anything.
  std::string title;
  /// pyFAI's name for the unit of x.
  std::string unit;
  std::optional<double> wavelength_angstrom;
  /// Where a cake's sector lies, such as "chi_deg -175". Empty in 1D.
  std::string sector;
  bool with_errors = false;
};

enum class ErrorColumn : std::uint8_t { never, if_known, required };

struct TextFormat {
  /// Also the files' extension.
  std::string_view name;
  /// Its readers take x for 2θ in degrees, whatever the file says.
  bool needs_two_theta;
  ErrorColumn errors;
  /// There is at least one point.
  std::string (*text)(std::span<const TextPoint> points, const PatternLabel& label);
};

std::span<const TextFormat> text_formats();

}  // namespace ringfold
