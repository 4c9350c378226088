// Reads the fields of a message, whether they came as CBOR or as JSON.
#pragma once

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "codec/damaged_data.hpp"
#include "input/described_sensor.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"
#include "stream/message.hpp"

namespace ringfold::fields {

using Json = nlohmann::json;

/// These two return null where there is no such item.
inline const Json& at(const Json& map, std::string_view key) {
  static const Json absent;
  const auto found = map.find(key);
  return found == map.end() ? absent : *found;
}
inline const Json& at(const Json& list, std::size_t index, std::size_t due_length) {
  static const Json absent;
  return list.is_array() && list.size() == due_length ? list[index] : absent;
}

inline std::optional<double> number(const Json& value) {
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

inline std::optional<std::uint64_t> count(const Json& value) {
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  const double whole = number(value).value_or(-1);
  if (!(whole >= 0 && whole < 0x1p53) || whole != std::floor(whole)) return std::nullopt;
  return static_cast<std::uint64_t>(whole);
}

inline std::uint64_t due_count(const Json& value, std::string_view name) {
  if (const auto own = count(value)) return *own;
  fail<DamagedData>("its {} is absent, or no whole number from 0 up", name);
}

/// Returns a short text of printable ASCII, which is empty for any other kind of value.
inline std::string text(const Json& value) {
  constexpr std::size_t kMostLetters = 256;
  if (!value.is_string()) return "";
  std::string own = value.get_ref<const std::string&>().substr(0, kMostLetters);
  std::ranges::replace_if(
      own, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return own;
}

/// Returns nothing unless it is one that a frame may have.
std::optional<Shape> shape(const Json& rows, const Json& columns);

/// Reads what both versions name alike, and the `texts` that they list as {own key, NeXus name}.
void read_detector(const Json& map, std::initializer_list<std::array<const char*, 2>> texts,
                   SeriesHeader& header);

/// Adds the mask of the next channel. `find` may throw DamagedData, which becomes the mask's fault.
void add_mask(const std::function<Payload()>& find, SeriesHeader& header);

}  // namespace ringfold::fields
