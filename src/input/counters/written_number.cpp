#include "input/counters/written_number.hpp"

#include <algorithm>
#include <array>

#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Spells the signs of typesetters and of Switzerland as ASCII does.
std::string in_plain_signs(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kSigns{
      {{"\u2212", "-"}, {"\u00a0", " "}, {"\u202f", " "}, {"\u2019", " "}, {"'", " "}}};
  std::string plain(text);
  for (const auto& [sign, ascii] : kSigns) plain = replaced(plain, sign, ascii);
  return std::string(trim(plain));
}

std::optional<double> read_with(std::string text, char decimal_mark, char group_mark) {
  const std::size_t start = std::min(text.find_first_not_of("+-"), text.size());
  const std::size_t end = std::min(text.find_first_of({decimal_mark, 'e', 'E'}), text.size());
  std::string whole = text.substr(start, end - std::min(start, end));
  std::ranges::replace(whole, ' ', group_mark);
  const std::vector<std::string_view> groups = split(whole, group_mark);
  if (groups.size() > 1) {
    const auto has_three = [](std::string_view group) { return group.size() == 3; };
    if (groups[0].empty() || groups[0].size() > 3 || groups[0].starts_with('0') ||
        !std::all_of(groups.begin() + 1, groups.end(), has_three) ||
        text.find_first_of("eE") != std::string::npos)
      return std::nullopt;
    std::erase(whole, group_mark);
    text.replace(start, end - start, whole);
  }
  if (text.find(group_mark) != std::string::npos) return std::nullopt;
  std::ranges::replace(text, decimal_mark, '.');
  return parse_number<double>(text);
}

}  // namespace

WrittenNumber read_written_number(std::string_view text) {
  const std::string plain = in_plain_signs(text);
  // The number ends at the first letter, unless that begins its exponent.
  std::size_t end = plain.find_first_not_of("0123456789+-., ");
  if (end != std::string::npos && (plain[end] == 'e' || plain[end] == 'E')) {
    const std::size_t digit = plain.find_first_not_of("+-", end + 1);
    if (digit != std::string::npos && plain[digit] >= '0' && plain[digit] <= '9')
      end = plain.find_first_not_of("0123456789", digit);
  }
  end = std::min(end, plain.size());
  const std::string number(trim(std::string_view(plain).substr(0, end)));
  const std::string unit(trim(std::string_view(plain).substr(end)));
  // Times, dates and fractions go on with a sign, and lists with a space.
  if (unit.find_first_of(" ,;") != std::string::npos || unit.find_first_of(":/_0123456789") == 0)
    return {};
  return {read_with(number, '.', ','), read_with(number, ',', '.'), unit};
}

bool begins_with_spreadsheet_error(std::string_view text) {
  constexpr std::array<std::string_view, 7> kErrors{"#n/a",   "#div/0!", "#value!", "#ref!",
                                                    "#name?", "#num!",   "#null!"};
  if (!text.starts_with('#')) return false;
  const std::string lower = to_lower(text);
  return std::ranges::any_of(kErrors, [&](std::string_view own) { return lower.starts_with(own); });
}

bool is_absent_value(std::string_view text) {
  constexpr std::array<std::string_view, 12> kWords{"",   "-",   "--",   "?",    "nan", "-nan",
                                                    "na", "n/a", "none", "null", "inf", "-inf"};
  text = trim(text);
  return std::ranges::count(kWords, to_lower(text)) > 0 || begins_with_spreadsheet_error(text);
}

}  // namespace ringfold
