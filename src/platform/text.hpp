// Text handling that does not depend on the locale.
#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringfold {

/// Without white space at either end; the no-break space that editors paste in counts as such.
std::string_view trim(std::string_view text);

/// ASCII letters only.
std::string to_lower(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Splits at LF, CR LF, CR CR LF and a lone CR.
std::vector<std::string_view> split_lines(std::string_view text);

/// A text file's content as UTF-8: without a byte-order mark, and converted if it was UTF-16.
std::string decode_text(std::string_view content);

/// Orders runs of digits by their value: "2.1" comes before "10.1".
bool natural_less(std::string_view left, std::string_view right);

/// A short, printable form of a file's text, for messages.
std::string excerpt(std::string_view text);

/// "1 frame", "2 frames".
std::string count_of(std::size_t count, std::string_view noun);

/// "a.tif", or "a.tif and 2 more" if that is the first of three.
std::string first_of(std::string_view first, std::size_t count);

/// A file's suffix in lower case, with its dot. It is empty if there is none.
std::string suffix_of(const std::string& path);
/// Whether it is one of `suffixes`, which have spaces between them.
bool has_suffix(const std::string& path, std::string_view suffixes);

/// Empty unless the whole of `text` is one number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace ringfold
