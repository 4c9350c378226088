#include "geometry/detector_config.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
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

  [[nodiscard]] double length_m() const {
    if (!value.is_number() || value.get<double>() <= 0) refuse("a length in metres above 0");
    return value.get<double>();
  }

  [[nodiscard]] Shape pair() const {
    if (!value.is_array() || value.size() != 2) refuse("two whole numbers above 0");
    return {count(value[0]), count(value[1])};
  }

  [[nodiscard]] std::size_t count(const json& item) const {
    const double number = item.is_number() ? item.get<double>() : 0;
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

void apply(const Setting& setting, Detector& detector) {
  const std::string key = to_lower(setting.key);
  if (key == "pixel1") {
    detector.pixel1_m = setting.length_m();
  } else if (key == "pixel2") {
    detector.pixel2_m = setting.length_m();
  } else if (key == "max_shape") {
    detector.full_shape = setting.pair();
  } else if (key == "binning") {
    detector.binning = setting.binning();
  } else if (key == "orientation") {
    detector.orientation = setting.orientation();
  } else if (key == "module_size" && detector.modules) {
    detector.modules->module = setting.pair();
  } else if (key == "splinefile") {
    fail("{}: spline distortion ({}) is not supported", setting.place,
         excerpt(setting.value.dump()));
  } else if (key != "sensor") {  // The sensor matters to the parallax correction alone.
    fail("{}: the setting '{}' is not supported for the detector {}", setting.place,
         excerpt(setting.key), detector.name);
  }
}

}  // namespace

Detector named_detector(std::string_view name, const std::string& place) {
  if (std::optional<Detector> detector = find_detector(name)) return *detector;
  fail(
      "{}: the detector '{}' is not supported; the Eiger, Eiger2, Pilatus and Pilatus4 models "
      "are, and the generic 'Detector' with its pixel sizes",
      place, excerpt(name));
}

void apply_detector_config(std::string_view json_text, const std::string& place,
                           Detector& detector) {
  // Printing a value recurses, so nesting is bounded here.
  const auto limit_depth = [&](int depth, json::parse_event_t, json&) {
    if (depth > limits::kLinkDepth) fail("{}: Detector_config is nested too deeply", place);
    return true;
  };
  const json config = json::parse(json_text, limit_depth, /*allow_exceptions=*/false);
  if (!config.is_object()) {
    fail("{}: Detector_config is not a JSON object: {}", place, excerpt(json_text));
  }
  for (const auto& item : config.items()) {
    if (!item.value().is_null()) apply({place, item.key(), item.value()}, detector);
  }
}

}  // namespace ringfold
