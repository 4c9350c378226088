#include "platform/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>

namespace ringfold {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The byte-order mark tells iconv the order. Text that it rejects is returned as it is, and its
/// NUL bytes then show the caller that it is no text.
std::string from_utf16(std::string content) {
  std::string text(2 * content.size(), '\0');
  char* from = content.data();
  char* to = text.data();
  std::size_t left = content.size();
  std::size_t room = text.size();
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return content;
  ::iconv(converter, &from, &left, &to, &room);
  ::iconv_close(converter);
  return left <= 1 ? text.substr(0, text.size() - room) : content;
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

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string changed;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;) {
    changed.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return changed.append(text);
}

std::string decode_text(std::string_view content) {
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF"))
    return from_utf16(std::string(content));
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
