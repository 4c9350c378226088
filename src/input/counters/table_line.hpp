// One line of a text table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringfold {

/// Splits at line ends, but not at those within a cell in quotes. An empty line follows a record
/// for each line end in it, so that the others keep their numbers.
std::vector<std::string_view> split_records(std::string_view text);

/// Cells may be in quotes, and lose the white space around them. As the separator, a space stands
/// for any run of white space.
std::vector<std::string> split_cells(std::string_view line, char separator);

struct Heading {
  /// This is all of the cell, and the two others are its parts, as in "I0 (nA)" or "I0 [nA]".
  std::string text;
  std::string name;
  std::string unit;
};

/// The line may be a comment, as in "# time I0" or SPEC's "#L time  I0".
std::vector<Heading> split_headings(std::string_view line, char separator);

bool is_comment(std::string_view line);

}  // namespace ringfold
