// Version 2 of the stream, whose messages are one map of CBOR each.
#include "stream/cbor_document.hpp"
#include "stream/cbor_tags.hpp"
#include "stream/message_fields.hpp"

namespace ringfold {
namespace {

Packing packing_of_algorithm(const fields::Json& compressed, PixelType type) {
  using namespace fields;
  const std::string algorithm = text(at(compressed, 0, 3));
  if (algorithm == "lz4") return Packing::lz4_chunk;
  if (algorithm != "bslz4" && algorithm != "bszstd")
    fail<DamagedData>("its compression '{}' is unknown", algorithm);
  if (count(at(compressed, 1, 3)) != pixel_bytes(type))
    fail<DamagedData>("it is shuffled in elements of another size than {}", name_of(type));
  return algorithm == "bslz4" ? Packing::bitshuffle_lz4 : Packing::bitshuffle_zstd;
}

Payload read_array(const CborDocument& document, const fields::Json& image) {
  using namespace fields;
  const Json& lengths = at(at(image, "item"), 0, 2);
  const std::optional<Shape> own_shape = shape(at(lengths, 0, 2), at(lengths, 1, 2));
  if (count(at(image, "tag")) != kRowMajorArrayTag || !own_shape)
    throw DamagedData("it is no array of rows and columns within the limits of a frame");
  const Json& typed = at(at(image, "item"), 1, 2);
  const std::uint64_t tag = count(at(typed, "tag")).value_or(0);
  const auto* const known = std::ranges::find(kTypedArrayTags, tag);
  if (known == kTypedArrayTags.end())
    fail<DamagedData>("its pixels have the tag {}, which is no little-endian type", tag);
  const auto type = static_cast<PixelType>(known - kTypedArrayTags.begin());
  const Json& content = at(typed, "item");
  const Json& compressed = at(content, "item");
  const Payload payload =
      count(at(content, "tag")) == kCompressedBytesTag
          ? Payload{*own_shape, type, packing_of_algorithm(compressed, type),
                    document.bytes_of(at(compressed, 2, 3))}
          : Payload{*own_shape, type, Packing::plain, document.bytes_of(content)};
  payload.check();
  return payload;
}

SeriesHeader read_v2_start(const CborDocument& document) {
  using namespace fields;
  const Json& map = document.root();
  SeriesHeader header{count(at(map, "number_of_images")),
                      shape(at(map, "image_size_y"), at(map, "image_size_x"))};
  header.saturation = number(at(map, "saturation_value"));
  read_detector(map,
                {{"detector_description", "description"},
                 {"detector_serial_number", "serial_number"},
                 {"arm_date", "arm_date"}},
                header);
  const Json& channels = at(map, "channels");
  if (channels.size() > kMostChannels)
    fail<DamagedData>("it has more than {} channels", kMostChannels);
  for (const Json& name : channels) header.channels.push_back(text(name));
  const Json& masks = at(map, "pixel_mask");
  if (masks.empty()) return header;
  if (header.channels.empty() && masks.is_object() && masks.size() == 1)
    header.channels = {text(masks.begin().key())};
  if (header.channels.empty()) header.mask_fault = "nothing says which channel it is for";
  for (const std::string& channel : header.channels) {
    // A difference of two thresholds has no mask of its own.
    const Json& own = masks.contains(channel) ? at(masks, channel) : masks.front();
    add_mask([&] { return read_array(document, own); }, header);
  }
  return header;
}

ImageMessage read_v2_image(const CborDocument& document, SeriesName series) {
  using namespace fields;
  const Json& map = document.root();
  ImageMessage image{std::move(series), due_count(at(map, "image_id"), "image_id")};
  for (std::size_t i = 0; i < kTimeNames.size(); ++i) {
    const Json& ratio = at(map, kTimeNames.at(i));
    const double ticks_a_second = number(at(ratio, 1, 2)).value_or(0);
    const std::optional<double> ticks = number(at(ratio, 0, 2));
    if (ticks && ticks_a_second > 0) image.times.at(i) = *ticks / ticks_a_second;
  }
  try {
    const Json& data = at(map, "data");
    if (!data.is_object() || data.empty() || data.size() > kMostChannels)
      fail<DamagedData>("its message does not have 1 to {} channels", kMostChannels);
    for (const auto& [channel, array] : data.items())
      image.images.push_back({text(channel), read_array(document, array)});
  } catch (const DamagedData& error) {
    image.damage = error.what();
    image.images.clear();
  }
  // This is the detector's order, which a map does not keep.
  std::ranges::stable_partition(
      image.images, [](const ChannelImage& own) { return own.channel.starts_with("threshold"); });
  image.joined = document.joined();
  return image;
}

bool is_json(std::span<const ByteView> parts) {
  return !parts.front().empty() && parts.front().front() == '{';
}

}  // namespace

std::vector<std::span<const ByteView>> split_v2_messages(std::span<const ByteView> parts) {
  if (is_json(parts)) return {parts};
  std::vector<std::span<const ByteView>> messages;
  messages.reserve(parts.size());
  for (const ByteView& part : parts) messages.emplace_back(&part, 1);
  return messages;
}

Message parse_v2_message(std::span<const ByteView> parts) {
  using namespace fields;
  if (is_json(parts))
    throw DamagedData("it is JSON, as in the legacy format, for which there is dectris-v1://");
  const CborDocument document(parts.front());
  const Json& map = document.root();
  const std::string type = text(at(map, "type"));
  if (type.empty()) throw DamagedData("it has no type");
  const std::optional<std::uint64_t> id = count(at(map, "series_id"));
  if ((type == "end" && !id) || (type != "start" && type != "image" && type != "end")) return {};
  SeriesName series{due_count(at(map, "series_id"), "series_id"),
                    text(at(map, "series_unique_id"))};
  if (type == "start") return StartMessage{std::move(series), read_v2_start(document)};
  if (type == "end") return EndMessage{std::move(series)};
  return read_v2_image(document, std::move(series));
}

}  // namespace ringfold
