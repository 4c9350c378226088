#include "input/header_items.hpp"

#include <algorithm>

#include "platform/text.hpp"

namespace ringfold {
namespace {

std::string_view unquoted(std::string_view text) {
  text = trim(text.substr(0, text.find('\0')));
  if (text.ends_with(';') || text.ends_with(',')) text = trim(text.substr(0, text.size() - 1));
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

}  // namespace

void HeaderItems::add(std::string_view key, std::string_view value) {
  items_.append(unquoted(key)).append(1, '\0').append(unquoted(value)).append(1, '\0');
}

void HeaderItems::add_lines(std::string_view text) {
  constexpr std::string_view kPilatusSensor = " sensor, thickness ";
  for (std::string_view line : split_lines(text)) {
    line = trim(line);
    if (line.starts_with('#')) line = trim(line.substr(1));
    if (const std::size_t at = line.find(kPilatusSensor); at != std::string_view::npos) {
      add("sensor_material", line.substr(0, at));
      add("sensor_thickness", line.substr(at + kPilatusSensor.size()));
      continue;
    }
    std::size_t end = line.find_first_of("=:\t");
    // Tabs may also line up the signs.
    const std::size_t after_tabs = line.find_first_not_of("\t ", std::min(end, line.size()));
    if (after_tabs != std::string_view::npos &&
        (line[after_tabs] == '=' || line[after_tabs] == ':'))
      end = after_tabs;
    if (end == std::string_view::npos) end = line.find(' ');
    if (end != std::string_view::npos) add(line.substr(0, end), line.substr(end + 1));
  }
}

std::vector<std::string> HeaderItems::values_of(std::string_view key) const {
  const std::vector<std::string_view> words = split(items_, '\0');
  const std::string lower = to_lower(key);
  std::vector<std::string> values;
  for (const bool heeds_case : {true, false}) {
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
      const bool matches = heeds_case ? words[i] == key : to_lower(words[i]) == lower;
      if (matches && std::ranges::count(values, words[i + 1]) == 0)
        values.emplace_back(words[i + 1]);
    }
    if (!values.empty()) break;
  }
  return values;
}

std::string HeaderItems::text_of(std::string_view key) const {
  const std::vector<std::string> values = values_of(key);
  return values.empty() ? "" : values.front();
}

std::vector<std::string> HeaderItems::keys() const {
  const std::vector<std::string_view> words = split(items_, '\0');
  std::vector<std::string> keys;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) keys.emplace_back(words[i]);
  return keys;
}

}  // namespace ringfold
