// A number as a person, a spreadsheet or a detector writes it, perhaps with its unit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ringfold {

/// Holds the two readings of a text. "1.5" has only the first, "1,5" only the second, "15" has both
/// alike, and "1,500" has two that differ.
struct WrittenNumber {
  /// The decimal mark is a point, and commas may group the digits.
  std::optional<double> with_point;
  /// It is the other way round.
  std::optional<double> with_comma;
  std::string unit;

  [[nodiscard]] bool is_number() const { return with_point || with_comma; }
  [[nodiscard]] bool is_ambiguous() const {
    return with_point && with_comma && *with_point != *with_comma;
  }
};

WrittenNumber read_written_number(std::string_view text);

/// A spreadsheet saves a formula that has failed as "#REF!" or the like.
bool begins_with_spreadsheet_error(std::string_view text);

/// Tells whether the text stands for a value that was not measured, as "", "NaN" and "n/a" do.
bool is_absent_value(std::string_view text);

}  // namespace ringfold
