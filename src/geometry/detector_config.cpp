#include "geometry/detector_config.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace ringfold {
namespace {

using nlohmann::json;

struct Setting {
  const std::string& place;
  const std::string& key;
  const json& value;

  [[noreturn]] void refuse(std::string_view expected) const {
    fail("{}: {} is {}, but must be {}", place, key, excerpt(value.dump()), expected);
  }

  /// Also from a number in quotes. NaN for anything else.
  static double number_in(const json& item) {
    if (item.is_number()) return item.get<double>();
    const std::string text = item.is_string() ? item.get<std::string>() : "";
    return parse_number<double>(trim(text)).value_or(std::nan(""));
  }

  [[nodiscard]] double length_m() const {
    const double length = number_in(value);
    if (!std::isfinite(length) || length <= 0) refuse("a length in metres above 0");
    return length;
  }

  [[nodiscard]] Shape pair() const {
    if (!value.is_array() || value.size() != 2) refuse("two whole numbers above 0");
    return {count(value[0]), count(value[1])};
  }

  [[nodiscard]] std::size_t count(const json& item) const {
    const double number = number_in(item);
    if (number < 1 || number > limits::kFramePixels || number != std::floor(number)) {
      refuse("whole numbers above 0");
    }
    return static_cast<std::size_t>(number);
  }

  [[nodiscard]] Shape binning() const {
    constexpr std::size_t kLargest = 256;
    const Shape factors = value.is_array() ? pair() : Shape{count(value), count(value)};
    if (factors.rows > kLargest || factors.columns > kLargest) refuse("at most 256");
    return factors;
  }

  [[nodiscard]] Orientation orientation() const {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > 4) refuse("0, 1, 2, 3 or 4");
    const auto number = value.get<std::uint8_t>();
    return number == 0 ? Orientation::as_stored : static_cast<Orientation>(number);
  }
};

/// In the order in which they must be applied. The sensor matters to the parallax correction alone.
constexpr auto kKeys =
    std::to_array<std::string_view>({"pixel1", "pixel2", "max_shape", "binning", "orientation",
                                     "module_size", "splinefile", "sensor"});

void apply(const Setting& setting, Detector& detector) {
  const std::string key = to_lower(setting.key);
  if (key == "pixel1") detector.set_pixel_size(setting.length_m(), detector.pixel2_m);
  if (key == "pixel2") detector.set_pixel_size(detector.pixel1_m, setting.length_m());
  if (key == "max_shape") detector.full_shape = setting.pair();
  if (key == "binning") detector.set_binning(setting.binning());
  if (key == "orientation") detector.orientation = setting.orientation();
  if (key == "module_size" && detector.modules) detector.modules->module = setting.pair();
  if (key == "splinefile")
    fail("{}: spline distortion ({}) is not supported", setting.place,
         excerpt(setting.value.dump()));
}

}  // namespace

void apply_detector_config(std::string_view json_text, const std::string& place,
                           Detector& detector) {
  const json config = parse_json_object(json_text, place + ": Detector_config");
  for (const auto& item : config.items()) {
    if (!item.value().is_null() && std::ranges::count(kKeys, to_lower(item.key())) == 0) {
      fail("{}: the setting '{}' is not supported", place, excerpt(item.key()));
    }
  }
  for (const std::string_view key : kKeys) {
    for (const auto& item : config.items()) {
      if (!item.value().is_null() && to_lower(item.key()) == key)
        apply({place, item.key(), item.value()}, detector);
    }
  }
}

}  // namespace ringfold
