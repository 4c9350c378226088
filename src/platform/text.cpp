#include "platform/text.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>

namespace ringfold {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

void append_utf8(std::string& text, std::uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  constexpr std::array<std::uint32_t, 4> kLead{0, 0xC0, 0xE0, 0xF0};
  const unsigned followers = 1U + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(kLead.at(followers) | code >> (6 * followers));
  for (unsigned i = followers; i-- > 0;) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string from_utf16(std::string_view content, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    const std::uint32_t first = static_cast<std::uint8_t>(content[at]);
    const std::uint32_t second = static_cast<std::uint8_t>(content[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < content.size(); at += 2) {
    std::uint32_t code = unit(at);
    const bool opens_pair = (code & 0xFC00) == 0xD800 && at + 3 < content.size();
    if (opens_pair) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(text, code);
  }
  return text;
}

/// Removes the leading digits from `text` and returns them without leading zeros.
std::string_view take_digits(std::string_view& text) {
  const auto count =
      static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits.substr(std::min(digits.find_first_not_of('0'), count));
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::array<std::string_view, 7> kSpaces{" ", "\t", "\r", "\n", "\v", "\f", "\xC2\xA0"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::string_view line : split(text, '\n')) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    for (const std::string_view part : split(line, '\r')) lines.push_back(part);
  }
  return lines;
}

std::string decode_text(std::string_view content) {
  if (content.starts_with("\xFF\xFE")) return from_utf16(content.substr(2), false);
  if (content.starts_with("\xFE\xFF")) return from_utf16(content.substr(2), true);
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  return std::string(content);
}

bool natural_less(std::string_view left, std::string_view right) {
  const bool plainly_less = left < right;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left.front()) && is_digit(right.front())) {
      const std::string_view a = take_digits(left);
      const std::string_view b = take_digits(right);
      if (a != b) return a.size() != b.size() ? a.size() < b.size() : a < b;
    } else if (left.front() != right.front()) {
      return left < right;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() && right.empty() ? plainly_less : left.empty();
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLength = 60;
  std::string shown(text.substr(0, kLength));
  for (char& letter : shown) {
    const auto code = static_cast<std::uint8_t>(letter);
    if (code < ' ' || code > '~') letter = '?';
  }
  return text.size() > kLength ? shown + "..." : shown;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string first_of(std::string_view first, std::size_t count) {
  return std::string(first) + (count > 1 ? " and " + std::to_string(count - 1) + " more" : "");
}

std::string suffix_of(const std::string& path) {
  return to_lower(std::filesystem::path(path).extension().string());
}

bool has_suffix(const std::string& path, std::string_view suffixes) {
  return std::ranges::count(split(suffixes, ' '), suffix_of(path)) > 0;
}

}  // namespace ringfold
