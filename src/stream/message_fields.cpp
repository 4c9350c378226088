#include "stream/message_fields.hpp"

#include "input/described_pixels.hpp"
#include "platform/limits.hpp"

namespace ringfold::fields {

std::optional<Shape> shape(const Json& rows, const Json& columns) {
  const Shape own{count(rows).value_or(0), count(columns).value_or(0)};
  if (own.rows == 0 || own.columns == 0 || own.rows > limits::kFramePixels / own.columns)
    return std::nullopt;
  return own;
}

void read_detector(const Json& map, std::initializer_list<std::array<const char*, 2>> texts,
                   SeriesHeader& header) {
  constexpr double kDaySeconds = 86'400;
  const double frame_seconds = number(at(map, "frame_time")).value_or(0);
  header.frame_seconds = frame_seconds > 0 ? std::min(frame_seconds, kDaySeconds) : 0;
  header.sensor =
      described_sensor(text(at(map, "sensor_material")), number(at(map, "sensor_thickness")), "m");
  for (const auto& [key, name] : texts) {
    if (std::string own = text(at(map, key)); !own.empty())
      header.texts.emplace_back(name, std::move(own));
  }
}

void add_mask(const std::function<Payload()>& find, SeriesHeader& header) {
  if (!header.mask_fault.empty()) return;
  try {
    const Payload payload = find();
    if (payload.shape != header.shape.value_or(payload.shape))
      fail<DamagedData>("it is {}, unlike the frames", to_string(payload.shape));
    header.masks.push_back(
        std::make_shared<const std::vector<std::uint8_t>>(bad_pixels(payload.decode())));
    header.shape = payload.shape;
  } catch (const DamagedData& error) {
    header.mask_fault = error.what();
    header.masks.clear();
  }
}

}  // namespace ringfold::fields
