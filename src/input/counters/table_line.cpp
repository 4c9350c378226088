#include "input/counters/table_line.hpp"

#include <algorithm>
#include <span>

#include "input/counters/written_number.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// This separator stands for two spaces or more, which SPEC puts between its headings.
constexpr char kWideSpace = '\v';

/// Moves the quoted text at the start of `line` to `cell`. Two quotes within it stand for one.
void take_quoted(std::string_view& line, std::string& cell) {
  while (line.starts_with('"')) {
    const std::size_t end = std::min(line.find('"', 1), line.size());
    cell += line.substr(1, end - 1);
    line.remove_prefix(std::min(end + 1, line.size()));
    if (line.starts_with('"')) cell += '"';
  }
}

std::size_t end_of_cell(std::string_view line, char separator) {
  if (separator == kWideSpace) return line.find("  ");
  return separator == ' ' ? line.find_first_of(" \t") : line.find(separator);
}

Heading heading_of(const std::string& cell) {
  const std::size_t open = cell.find_last_of("([");
  if (open == std::string::npos || open == 0 || !(cell.ends_with(')') || cell.ends_with(']')))
    return {cell, cell, ""};
  return {cell, std::string(trim(cell.substr(0, open))),
          cell.substr(open + 1, cell.size() - open - 2)};
}

}  // namespace

std::vector<std::string_view> split_records(std::string_view text) {
  // A stray quote, as for inches, is never closed, and must not swallow the rows after it.
  constexpr std::size_t kMostLinesInCell = 8;
  const auto has_odd_quotes = [](std::string_view line) {
    return std::ranges::count(line, '"') % 2 == 1;
  };
  std::vector<std::string_view> lines = split_lines(text);
  for (std::size_t first = 0; first < lines.size(); ++first) {
    if (!has_odd_quotes(lines[first])) continue;
    const std::size_t quote = lines[first].rfind('"');
    if (quote > 0 &&
        std::string_view("\t;,| ").find(lines[first][quote - 1]) == std::string_view::npos)
      continue;
    for (std::size_t last = first + 1; last < std::min(lines.size(), first + kMostLinesInCell);
         ++last) {
      if (!has_odd_quotes(lines[last])) continue;
      lines[first] = {lines[first].begin(), lines[last].end()};
      std::ranges::fill(std::span(lines).subspan(first + 1, last - first), "");
      break;
    }
  }
  return lines;
}

std::vector<std::string> split_cells(std::string_view line, char separator) {
  const bool is_spaced = separator == ' ' || separator == kWideSpace;
  std::vector<std::string> cells;
  for (bool has_more = true; has_more;) {
    line.remove_prefix(
        std::min(line.find_first_not_of(separator == '\t' ? " " : " \t"), line.size()));
    if (is_spaced && line.empty()) break;
    std::string cell;
    take_quoted(line, cell);
    const std::size_t end = end_of_cell(line, separator);
    cells.emplace_back(trim(cell.append(line.substr(0, end))));
    has_more = end != std::string_view::npos;
    if (has_more) line.remove_prefix(end + 1);
  }
  return cells;
}

std::vector<Heading> split_headings(std::string_view line, char separator) {
  if (line.starts_with("#L ")) {
    line.remove_prefix(2);
    if (separator == ' ' && trim(line).find("  ") != std::string_view::npos) separator = kWideSpace;
  } else if (is_comment(line)) {
    line.remove_prefix(std::min(line.find_first_not_of("#%! "), line.size()));
  }
  std::vector<Heading> headings;
  for (const std::string& cell : split_cells(line, separator)) {
    if (separator == ' ' && !headings.empty() && cell.find_first_of("([") == 0) {
      headings.back() = heading_of(headings.back().text + " " + cell);
    } else {
      headings.push_back(heading_of(cell));
    }
  }
  return headings;
}

bool is_comment(std::string_view line) {
  line = trim(line);
  return line.find_first_of("#%!") == 0 && !begins_with_spreadsheet_error(line);
}

}  // namespace ringfold
