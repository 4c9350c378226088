#include "tools/simulate/stream_messages.hpp"

#include <cbor.h>
#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "codec/bitshuffle.hpp"
#include "stream/cbor_tags.hpp"

namespace ringfold {
namespace {

constexpr const char* kSimulatedChannel = "threshold_1";
constexpr const char* kSimulatedDetector = "ringfold simulate";
constexpr std::uint64_t kNsPerSecond = 1'000'000'000;

void append_bytes(std::string& target, ByteView bytes) {
  target.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

/// Writes a map of unknown length, item by item.
class CborWriter {
 public:
  CborWriter(const char* type, const SimulatedSeries& series) {
    constexpr std::uint64_t kSelfDescribingTag = 55799;
    head(cbor_encode_tag, kSelfDescribingTag).head(cbor_encode_indef_map_start);
    text("type").text(type).text("series_id").count(series.number);
    text("series_unique_id").text(series.unique_id);
  }

  template <class Encode, class... Value>
  CborWriter& head(Encode encode, Value... value) {
    std::array<std::uint8_t, 9> bytes{};
    append_bytes(bytes_, {bytes.data(), encode(value..., bytes.data(), bytes.size())});
    return *this;
  }

  CborWriter& count(std::uint64_t value) { return head(cbor_encode_uint, value); }
  CborWriter& number(double value) { return head(cbor_encode_double, value); }
  CborWriter& array(std::size_t length) { return head(cbor_encode_array_start, length); }

  CborWriter& text(std::string_view value) {
    append_bytes(head(cbor_encode_string_start, value.size()).bytes_, view_bytes(value));
    return *this;
  }

  CborWriter& image_of_channel(Shape shape, PixelType type, ByteView chunk) {
    head(cbor_encode_map_start, std::size_t{1}).text(kSimulatedChannel);
    head(cbor_encode_tag, kRowMajorArrayTag)
        .array(2)
        .array(2)
        .count(shape.rows)
        .count(shape.columns);
    head(cbor_encode_tag, kTypedArrayTags.at(static_cast<std::size_t>(type)));
    head(cbor_encode_tag, kCompressedBytesTag).array(3).text("bslz4").count(pixel_bytes(type));
    head(cbor_encode_bytestring_start, chunk.size());
    bytes_.reserve(bytes_.size() + chunk.size() + 1);
    append_bytes(bytes_, chunk);
    return *this;
  }

  EncodedMessage finish() {
    EncodedMessage message;
    message.push_back(std::move(head(cbor_encode_break).bytes_));
    return message;
  }

 private:
  std::string bytes_;
};

void add_part(EncodedMessage& message, ByteView bytes) {
  append_bytes(message.emplace_back(), bytes);
}

void add_json(EncodedMessage& message, const nlohmann::json& value) {
  add_part(message, view_bytes(value.dump()));
}

double frame_seconds_of(const SimulatedSeries& series) {
  return static_cast<double>(series.frame_time_ns) / kNsPerSecond;
}

EncodedMessage encode_v1_header(const SimulatedSeries& series) {
  const auto [rows, columns] = series.shape;
  nlohmann::json settings{
      {"nimages", series.frames},         {"ntrigger", 1},
      {"trigger_mode", "ints"},           {"x_pixels_in_detector", columns},
      {"y_pixels_in_detector", rows},     {"frame_time", frame_seconds_of(series)},
      {"description", kSimulatedDetector}};
  if (const auto& sensor = series.sensor) {
    settings["sensor_material"] = sensor->material;
    settings["sensor_thickness"] = sensor->thickness_m.value_or(0);
  }
  EncodedMessage message;
  add_json(message, {{"htype", "dheader-1.0"},
                     {"series", series.number},
                     {"header_detail", series.mask.empty() ? "basic" : "all"}});
  add_json(message, settings);
  if (series.mask.empty()) return message;
  add_json(message, {{"htype", "dflatfield-1.0"}, {"shape", {columns, rows}}, {"type", "float32"}});
  add_part(message, view_bytes(std::vector<float>(series.mask.size(), 1)));
  add_json(message, {{"htype", "dpixelmask-1.0"}, {"shape", {columns, rows}}, {"type", "uint32"}});
  add_part(message, view_bytes(series.mask));
  add_json(message, {{"htype", "dcountrate_table-1.0"}, {"shape", {2, 1}}, {"type", "float32"}});
  add_part(message, view_bytes(std::vector<float>(2, 0)));
  return message;
}

}  // namespace

EncodedMessage encode_start(StreamProtocol protocol, const SimulatedSeries& series) {
  if (protocol == StreamProtocol::v1) return encode_v1_header(series);
  CborWriter map("start", series);
  map.text("number_of_images").count(series.frames);
  map.text("image_size_x")
      .count(series.shape.columns)
      .text("image_size_y")
      .count(series.shape.rows);
  map.text("image_dtype").text(name_of(series.type));
  map.text("channels").array(1).text(kSimulatedChannel);
  map.text("frame_time").number(frame_seconds_of(series));
  map.text("detector_description").text(kSimulatedDetector);
  if (const auto& sensor = series.sensor) {
    map.text("sensor_material").text(sensor->material);
    map.text("sensor_thickness").number(sensor->thickness_m.value_or(0));
  }
  if (!series.mask.empty()) {
    map.text("pixel_mask")
        .image_of_channel(series.shape, PixelType::uint32,
                          encode_bitshuffle_lz4(view_bytes(series.mask), sizeof(std::uint32_t)));
  }
  return map.finish();
}

EncodedMessage encode_image(StreamProtocol protocol, const SimulatedSeries& series,
                            std::size_t frame, ByteView chunk) {
  const std::uint64_t start_ns = frame * series.frame_time_ns;
  const std::array<std::pair<const char*, std::uint64_t>, 3> times_ns{
      {{"start_time", start_ns},
       {"stop_time", start_ns + series.frame_time_ns},
       {"real_time", series.frame_time_ns}}};
  if (protocol == StreamProtocol::v2) {
    CborWriter map("image", series);
    map.text("image_id").count(frame);
    for (const auto& [name, time_ns] : times_ns)
      map.text(name).array(2).count(time_ns).count(kNsPerSecond);
    return map.text("data").image_of_channel(series.shape, series.type, chunk).finish();
  }
  EncodedMessage message;
  add_json(message,
           {{"htype", "dimage-1.0"}, {"series", series.number}, {"frame", frame}, {"hash", ""}});
  add_json(message, {{"htype", "dimage_d-1.0"},
                     {"shape", {series.shape.columns, series.shape.rows}},
                     {"type", name_of(series.type)},
                     {"encoding", fmt::format("bs{}-lz4<", 8 * pixel_bytes(series.type))},
                     {"size", chunk.size()}});
  add_part(message, chunk);
  nlohmann::json times{{"htype", "dconfig-1.0"}};
  for (const auto& [name, time_ns] : times_ns) times[name] = time_ns;
  add_json(message, times);
  return message;
}

EncodedMessage encode_end(StreamProtocol protocol, const SimulatedSeries& series) {
  if (protocol == StreamProtocol::v2) return CborWriter("end", series).finish();
  EncodedMessage message;
  add_json(message, {{"htype", "dseries_end-1.0"}, {"series", series.number}});
  return message;
}

}  // namespace ringfold
