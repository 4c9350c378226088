#include "input/counters/log_table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <exception>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "input/counters/table_line.hpp"
#include "input/counters/written_number.hpp"
#include "platform/fail.hpp"
#include "platform/interruption.hpp"
#include "platform/nearest_name.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr std::string_view kSeparators = "\t;,| ";
/// The headings are looked for in so many lines.
constexpr std::size_t kMostPreambleLines = 1000;
constexpr std::size_t kMostTries = 20;

struct Log {
  const std::string& path;
  const std::string& column;
  const std::map<std::string, std::size_t, std::less<>>& input_names;
  std::vector<std::string_view> lines;
};

/// Returns the columns that best go by a name. Letter case and the unit count only where needed.
std::vector<std::size_t> columns_named(const std::vector<Heading>& headings,
                                       const std::string& name) {
  std::vector<std::size_t> found;
  for (const bool heeds_case : {true, false}) {
    for (const auto part : {&Heading::text, &Heading::name}) {
      for (std::size_t i = 0; i < headings.size(); ++i) {
        const std::string& own = headings[i].*part;
        if (heeds_case ? own == name : to_lower(own) == to_lower(name)) found.push_back(i);
      }
      if (!found.empty()) return found;
    }
  }
  return found;
}

bool is_summary(const std::string& first_cell) {
  constexpr std::array<std::string_view, 5> kWords{"total", "totals", "sum", "mean", "average"};
  return std::ranges::count(kWords, replaced(to_lower(first_cell), ":", "")) > 0;
}

/// Reads the table on the assumption that one line holds its headings, with one separator.
class TableReading {
 public:
  TableReading(const Log& log, std::size_t heading_line, char separator)
      : log_(log),
        heading_line_(heading_line),
        separator_(separator),
        headings_(split_headings(log.lines[heading_line], separator)),
        rows_by_column_(headings_.size()),
        has_repeated_tabs_(trim(log.lines[heading_line]).find("\t\t") != std::string_view::npos) {
    const std::vector<std::size_t> columns = columns_named(headings_, log.column);
    is_named_twice_ = columns.size() > 1;
    column_ = columns.front();
    result_ = {headings_[column_].name, headings_[column_].unit, {}, {}};
  }

  /// Returns the first line whose cell holds a number, once that has been read.
  [[nodiscard]] std::optional<std::size_t> first_row_line() const { return first_row_line_; }

  LogColumn read() {
    if (is_named_twice_) refuse(heading_line_, "has two columns named " + excerpt(log_.column));
    for (std::size_t line = heading_line_ + 1; line < log_.lines.size(); ++line) {
      check_interruption();
      read_line(line);
    }
    if (std::ranges::all_of(result_.values, [](double value) { return std::isnan(value); }))
      refuse(heading_line_, fmt::format("its column {} holds no number", excerpt(log_.column)));
    settle_decimal_mark();
    result_.rows_of_inputs = std::move(*std::ranges::max_element(
        rows_by_column_, {}, [](const auto& inputs) { return inputs.size(); }));
    return std::move(result_);
  }

 private:
  struct Doubt {
    std::size_t line;
    std::size_t row;
    double with_comma;
  };

  [[noreturn]] void refuse(std::size_t line, const std::string& cause) const {
    fail("{}, line {}: {}", log_.path, line + 1, cause);
  }

  /// Blanks and repeated tabs only line things up, so a short row does not say which cell it lacks.
  [[nodiscard]] bool is_aligned_by_eye() const {
    return separator_ == ' ' || (separator_ == '\t' && has_repeated_tabs_);
  }

  void read_line(std::size_t line) {
    const std::string_view text = log_.lines[line];
    std::vector<std::string> cells = split_cells(text, separator_);
    const std::size_t places = cells.size();
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    // A program that was restarted writes its headings again.
    if (cells.empty() || text == log_.lines[heading_line_] || text == "\x1a") return;
    if (is_summary(cells.front())) return;
    const std::string cell = column_ < cells.size() ? cells[column_] : "";
    const WrittenNumber number = read_written_number(cell);
    if (is_comment(text) || !number.is_number()) {
      if (is_no_row(line, cells)) return;
      if (!is_absent_value(cell)) {
        refuse(line,
               fmt::format("its {} is '{}', which is not a number", result_.name, excerpt(cell)));
      }
    }
    if (cells.size() > headings_.size() || (is_aligned_by_eye() && places < headings_.size())) {
      refuse(line, fmt::format("has {}, but line {} has {}", count_of(cells.size(), "cell"),
                               heading_line_ + 1, count_of(headings_.size(), "heading")));
    }
    add_row(line, cells, number);
  }

  /// Tells whether the line is a comment, a note, a rule or the units under the headings.
  bool is_no_row(std::size_t line, const std::vector<std::string>& cells) {
    const std::string_view text = log_.lines[line];
    const bool has_rows = !result_.values.empty();
    if (is_comment(text) && !has_rows) return true;
    const std::vector<Heading> words = split_headings(text, separator_);
    const bool may_be_headings =
        !is_comment(text) || text.starts_with("#L ") || words.size() == headings_.size();
    if (may_be_headings && !columns_named(words, log_.column).empty())
      refuse(line, fmt::format("has other headings than line {}", heading_line_ + 1));
    const auto is_number = [](const std::string& cell) {
      return read_written_number(cell).is_number();
    };
    const bool is_rule = text.find("---") != std::string_view::npos || text.starts_with("===");
    if (is_comment(text) ||
        (is_rule && text.find_first_not_of("-=+|:;, \t") == std::string_view::npos))
      return true;
    if (std::ranges::any_of(cells, is_number)) return false;
    if (cells.size() == 1 && headings_.size() > 1)
      return text.find(separator_) == std::string_view::npos || separator_ == ' ' ||
             text.find_first_of("0123456789") == std::string_view::npos;
    if (has_rows || has_unit_line_) return false;
    std::string unit = column_ < cells.size() ? cells[column_] : "";
    // A time or a date shows that this is a row whose value is absent.
    if (is_absent_value(unit) && text.find_first_of("([") == std::string_view::npos &&
        text.find_first_of("0123456789") != std::string_view::npos)
      return false;
    std::erase_if(unit, [](char sign) {
      return std::string_view("()[]").find(sign) != std::string_view::npos;
    });
    if (!is_absent_value(unit)) result_.unit = unit;
    has_unit_line_ = true;
    return true;
  }

  void add_row(std::size_t line, const std::vector<std::string>& cells,
               const WrittenNumber& number) {
    const std::size_t row = result_.values.size();
    if (!first_row_line_ && number.is_number()) first_row_line_ = line;
    if (number.is_number()) {
      if (cell_unit_.value_or(number.unit) != number.unit) {
        refuse(line, fmt::format("its {} is '{}', which has another unit than those above",
                                 result_.name, excerpt(cells[column_])));
      }
      cell_unit_ = number.unit;
      if (!number.unit.empty()) result_.unit = number.unit;
    }
    if (number.is_ambiguous()) doubts_.push_back({line, row, number.with_comma.value_or(0)});
    result_.values.push_back(number.with_point.value_or(
        number.with_comma.value_or(std::numeric_limits<double>::quiet_NaN())));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const WrittenNumber other = i == column_ ? number : read_written_number(cells[i]);
      has_decimal_point_ |= other.with_point && !other.with_comma;
      has_decimal_comma_ |= other.with_comma && !other.with_point;
      const auto input = log_.input_names.find(
          std::string_view(cells[i]).substr(cells[i].find_last_of("/\\") + 1));
      if (input != log_.input_names.end()) rows_by_column_[i][input->second].push_back(row);
    }
  }

  /// The other numbers of the table say what "1,500" and "1.500" are.
  void settle_decimal_mark() {
    for (const Doubt& doubt : doubts_) {
      const std::string cell = split_cells(log_.lines[doubt.line], separator_)[column_];
      // Only where commas are decimal marks do points group digits, and cells have semicolons.
      const bool is_plain = cell.find(',') == std::string::npos && separator_ != ';';
      if (has_decimal_comma_ ? has_decimal_point_ || is_plain : !has_decimal_point_ && !is_plain) {
        refuse(doubt.line, fmt::format("its {} is '{}', which may be {} or {}; save the numbers "
                                       "without grouped digits, or with another number of decimals",
                                       result_.name, excerpt(cell), result_.values[doubt.row],
                                       doubt.with_comma));
      }
      if (has_decimal_comma_) result_.values[doubt.row] = doubt.with_comma;
    }
  }

  const Log& log_;
  std::size_t heading_line_;
  char separator_;
  std::vector<Heading> headings_;
  std::vector<std::map<std::size_t, std::vector<std::size_t>>> rows_by_column_;
  bool has_repeated_tabs_;
  std::size_t column_ = 0;
  LogColumn result_;
  std::optional<std::size_t> first_row_line_;
  std::optional<std::string> cell_unit_;
  std::vector<Doubt> doubts_;
  bool is_named_twice_ = false;
  bool has_unit_line_ = false;
  bool has_decimal_point_ = false;
  bool has_decimal_comma_ = false;
};

[[noreturn]] void refuse_absent_column(const Log& log) {
  constexpr std::size_t kMostLines = 100;
  std::vector<std::string> names;
  for (const std::string_view line :
       std::span(log.lines).first(std::min(log.lines.size(), kMostLines))) {
    for (const char separator : kSeparators) {
      for (const Heading& heading : split_headings(line, separator)) {
        if (heading.name.find_first_of("\t;,|") == std::string::npos &&
            !read_written_number(heading.name).is_number())
          names.push_back(heading.name);
      }
    }
  }
  fail("{}: has no column '{}'{}", log.path, excerpt(log.column), suggestion(log.column, names));
}

bool has_same_values(const LogColumn& left, const LogColumn& right) {
  constexpr auto kBits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  return std::ranges::equal(left.values, right.values, {}, kBits, kBits);
}

}  // namespace

LogColumn read_log_column(std::string_view text, const std::string& path, const std::string& column,
                          const std::map<std::string, std::size_t, std::less<>>& input_names) {
  if (text.find('\0') != std::string_view::npos)
    fail("{}: is neither HDF5 nor a text table; save a spreadsheet as CSV", path);
  const Log log{path, column, input_names, split_records(text)};
  std::optional<LogColumn> found;
  std::size_t found_line = 0;
  std::exception_ptr failure;
  // A title may mention the column too, so each line that does is tried as the headings.
  std::size_t end = std::min(log.lines.size(), kMostPreambleLines);
  for (std::size_t line = 0, tries = 0; line < end && tries < kMostTries; ++line) {
    bool has_failed = false;
    for (const char separator : kSeparators) {
      if ((separator != ' ' && log.lines[line].find(separator) == std::string_view::npos) ||
          columns_named(split_headings(log.lines[line], separator), column).empty())
        continue;
      ++tries;
      std::optional<LogColumn> own;
      TableReading reading(log, line, separator);
      try {
        own = reading.read();
      } catch (const Error&) {
        // The last line that names the column is the likeliest, with its first separator.
        if (!std::exchange(has_failed, true)) failure = std::current_exception();
      }
      // What follows a row is no title, so a table is never read from its middle.
      end = std::min(end, reading.first_row_line().value_or(end));
      if (!own) continue;
      if (found && !has_same_values(*found, *own))
        fail("{}: both line {} and line {} may be its headings", path, found_line + 1, line + 1);
      found = std::move(own);
      found_line = line;
      break;
    }
  }
  if (found) return std::move(*found);
  if (failure) std::rethrow_exception(failure);
  refuse_absent_column(log);
}

}  // namespace ringfold
