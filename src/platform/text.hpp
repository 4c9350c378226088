// Text handling that does not depend on the locale.
#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringfold {

/// Removes white space from both ends. The no-break space that editors paste in counts as such.
std::string_view trim(std::string_view text);

/// Only ASCII letters change.
std::string to_lower(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Splits at LF, CR LF, CR CR LF and a lone CR.
std::vector<std::string_view> split_lines(std::string_view text);

std::string replaced(std::string_view text, std::string_view from, std::string_view to);

/// Returns a text file's content as UTF-8 without a byte-order mark. UTF-16 is converted.
std::string decode_text(std::string_view content);

/// Orders runs of digits by their value: "2.1" comes before "10.1".
bool natural_less(std::string_view left, std::string_view right);

/// Returns a short, printable form of a file's text, for messages.
std::string excerpt(std::string_view text);

/// Returns a phrase such as "1 frame" or "2 frames".
std::string count_of(std::size_t count, std::string_view noun);

/// Returns "a.tif", or "a.tif and 2 more" if that is the first of three.
std::string first_of(std::string_view first, std::size_t count);

/// Returns a file's suffix in lower case and with its dot, or an empty text if there is none.
std::string suffix_of(const std::string& path);
/// Tells whether the file has one of `suffixes`, which have spaces between them.
bool has_suffix(const std::string& path, std::string_view suffixes);

/// Returns nothing unless the whole of `text` is one number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace ringfold
