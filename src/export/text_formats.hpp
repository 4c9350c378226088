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

/// What the programs that read a format take x for.
enum class Abscissa : std::uint8_t {
  /// The file says that it is 2θ in degrees.
  two_theta,
  /// They assume that, and the file does not say.
  assumed_two_theta,
  /// They assume q, whatever the file says.
  assumed_q,
  as_labelled,
};

struct TextFormat {
  /// Also the files' extension.
  std::string_view name;
  Abscissa abscissa;
  ErrorColumn errors;
  /// There is at least one point.
  std::string (*text)(std::span<const TextPoint> points, const PatternLabel& label);
};

std::span<const TextFormat> text_formats();
/// The format whose suffix a file's name has, or null. A folder has none.
const TextFormat* format_named_by(const std::string& path);

/// Why the format cannot hold a pattern, if it cannot. `is_asked` says that the user chose the
/// unit.
std::optional<std::string> obstacle_to(const TextFormat& format, std::string_view unit,
                                       bool is_asked, bool has_errors);

/// Whether a file that begins so was written in one of these formats by ringfold.
bool is_exported_text(std::string_view head);

}  // namespace ringfold
