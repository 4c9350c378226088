#include "geometry/detector_config.hpp"

#include <cmath>

#include "platform/fail.hpp"
#include "platform/json.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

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

  /// 0 means that none was chosen.
  [[nodiscard]] std::optional<Orientation> orientation() const {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > 4) refuse("0, 1, 2, 3 or 4");
    const auto number = value.get<std::uint8_t>();
    return number == 0 ? std::nullopt : std::optional(static_cast<Orientation>(number));
  }

  [[nodiscard]] std::string text() const {
    if (!value.is_string()) refuse("text in quotes");
    return value.get<std::string>();
  }

  [[nodiscard]] Sensor sensor() const {
    constexpr std::string_view kForm = R"(like {"material": "Si", "thickness": 0.00045})";
    if (!value.is_object() || !value.contains("material")) refuse(kForm);
    Sensor result;
    for (const auto& item : value.items()) {
      const Setting part{place, item.key(), item.value()};
      if (part.key == "material") {
        result.material = part.text();
      } else if (part.key != "thickness") {
        refuse(kForm);
      } else if (!part.value.is_null()) {
        result.thickness_m = part.length_m();
      }
    }
    return result;
  }
};

void take(const Setting& setting, DetectorConfig& config) {
  const std::string key = to_lower(setting.key);
  if (key == "pixel1") {
    config.pixel1_m = setting.length_m();
  } else if (key == "pixel2") {
    config.pixel2_m = setting.length_m();
  } else if (key == "max_shape") {
    config.full_shape = setting.pair();
  } else if (key == "binning") {
    config.binning = setting.binning();
  } else if (key == "orientation") {
    config.orientation = setting.orientation();
  } else if (key == "module_size") {
    config.module = setting.pair();
  } else if (key == "sensor") {
    config.sensor = setting.sensor();
  } else if (key == "splinefile") {
    config.spline_file = setting.text();
  } else if (key == "filename") {
    config.nexus_file = setting.text();
  } else {
    fail("{}: the setting '{}' is not supported", setting.place, excerpt(setting.key));
  }
}

}  // namespace

DetectorConfig parse_detector_config(std::string_view json_text, const std::string& place) {
  const json object = parse_json_object(json_text, place + ": Detector_config");
  DetectorConfig config;
  for (const auto& item : object.items()) {
    if (!item.value().is_null()) take({place, item.key(), item.value()}, config);
  }
  return config;
}

}  // namespace ringfold
