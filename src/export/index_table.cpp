#include "export/index_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "platform/file.hpp"
#include "platform/file_error.hpp"
#include "platform/text.hpp"
#include "result/row_factors.hpp"

namespace ringfold {
namespace {

constexpr std::string_view kFirstHeadings = "file\trow\tsource\tframe";

/// A spreadsheet would take some names for a formula or for a quoted cell. With "./" before them,
/// they are text, and still name their files.
std::string cell_of_path(std::string_view path) {
  std::string cell = replaced(replaced(replaced(path, "\t", "\\t"), "\n", "\\n"), "\r", "\\r");
  return cell.find_first_of("=+-@\"' ") == 0 ? "./" + cell : cell;
}

}  // namespace

IndexTable::IndexTable(std::string path, const ExportedResult& result)
    : path_(std::move(path)), result_(result.description) {
  static_cast<void>(earlier_text());
  for (const std::string_view name : split(kFirstHeadings, '\t')) headings_.emplace_back(name);
  const auto add_counter = [&](std::string name, const Counter& counter) {
    while (std::ranges::count(headings_, name) > 0 || name == "dataset" || name == "azimuth")
      name += '_';
    headings_.push_back(cell_of_path(name));
    counters_.push_back(&counter);
  };
  for (const Counter& counter : result_.scan.copied) add_counter(counter.name, counter);
  for (const FactorRule& rule : kFactorRules) {
    if (const auto& counter = result_.scan.*rule.counter)
      add_counter(std::string(rule.name), *counter);
  }
  if (result_.origins.empty()) return;
  const std::vector<std::string>& files = result_.origins.front().files;
  needs_datasets_ = std::set<std::string_view>(files.begin(), files.end()).size() < files.size();
}

std::string IndexTable::earlier_text() const {
  if (!name_is_taken(path_)) return "";
  if (is_regular_file(std::filesystem::path(path_))) {
    const File file = File::open_input(path_);
    if (file.size_bytes() == 0 || file.read_text(0, kFirstHeadings.size()) == kFirstHeadings)
      return file.read_text(0, file.size_bytes());
  }
  throw FileError(EEXIST,
                  path_ + ": exists already, and is no index that ringfold wrote; move it away");
}

std::size_t IndexTable::column_named(const std::string& name) {
  if (std::ranges::count(headings_, name) == 0) headings_.push_back(name);
  return static_cast<std::size_t>(std::ranges::find(headings_, name) - headings_.begin());
}

void IndexTable::add(const std::string& file, std::size_t row, std::optional<double> azimuth) {
  Cells& cells = lines_[cell_of_path(file)] = {cell_of_path(file), std::to_string(row), "", ""};
  for (const Counter* counter : counters_) cells.push_back(fmt::format("{}", counter->values[row]));
  const auto set = [&](const char* name, std::string text) {
    const std::size_t column = column_named(name);
    cells.resize(headings_.size());
    cells[column] = std::move(text);
  };
  if (!result_.origins.empty()) {
    const RowOrigins& origins = result_.origins.front();
    const auto input = static_cast<std::size_t>(origins.file[row]);
    cells[2] = cell_of_path(origins.files[input]);
    cells[3] = std::to_string(origins.frame[row]);
    if (needs_datasets_) set("dataset", cell_of_path(origins.datasets[input]));
  }
  if (azimuth) set("azimuth", fmt::format("{:.9g}", *azimuth));
}

std::string IndexTable::text() {
  const std::string earlier = earlier_text();
  const std::vector<std::string_view> lines = split_lines(earlier);
  const std::vector<std::string_view> headings = split(lines.front(), '\t');
  const std::filesystem::path folder = std::filesystem::path(path_).parent_path();
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::vector<std::string_view> old = split(line, '\t');
    const std::string file(old.front());
    if (file.empty() || lines_.contains(file) || !identify(folder / file)) continue;
    Cells& cells = lines_[file];
    for (std::size_t i = 0; i < std::min(old.size(), headings.size()); ++i) {
      const std::size_t column = column_named(std::string(headings[i]));
      cells.resize(headings_.size());
      cells[column] = old[i];
    }
  }
  std::string text = fmt::format("{}\n", fmt::join(headings_, "\t"));
  for (auto& [file, cells] : lines_) {
    cells.resize(headings_.size());
    text += fmt::format("{}\n", fmt::join(cells, "\t"));
  }
  return text;
}

}  // namespace ringfold
