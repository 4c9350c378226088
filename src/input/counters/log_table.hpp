// A column of numbers from a text table, as a control program logs it or a spreadsheet saves it.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace ringfold {

struct LogColumn {
  /// This is its heading without the unit.
  std::string name;
  std::string unit;
  /// An empty cell gives NaN.
  std::vector<double> values;
  /// If another column names inputs, this has the rows of each by the input's number.
  std::map<std::size_t, std::vector<std::size_t>> rows_of_inputs;
};

/// `input_names` gives an input's number by its name. Refuses a table that can be read in two ways.
LogColumn read_log_column(std::string_view text, const std::string& path, const std::string& column,
                          const std::map<std::string, std::size_t, std::less<>>& input_names);

}  // namespace ringfold
