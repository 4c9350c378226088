// Version 1 of the stream, whose messages have several parts of JSON or of bytes.
#include "platform/json.hpp"
#include "platform/limits.hpp"
#include "stream/message_fields.hpp"

namespace ringfold {
namespace {

fields::Json read_part(std::span<const ByteView> parts, std::size_t index) {
  if (index >= parts.size()) fail<DamagedData>("its message lacks part {}", index + 1);
  const ByteView bytes = parts[index];
  if (bytes.size() > limits::kTextFileBytes)
    fail<DamagedData>("part {} is too long for JSON", index + 1);
  try {
    return parse_json_object({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                             fmt::format("part {}", index + 1));
  } catch (const Error& error) {
    throw DamagedData(fields::text(error.what()));
  }
}

/// Returns null for a part that is absent or is no JSON, as an appendix may be.
fields::Json read_optional_part(std::span<const ByteView> parts, std::size_t index) {
  try {
    return read_part(parts, index);
  } catch (const DamagedData&) {
    return {};
  }
}

PixelType type_named(const std::string& name) {
  for (int type = 0; type <= static_cast<int>(PixelType::float64); ++type) {
    if (name_of(static_cast<PixelType>(type)) == name) return static_cast<PixelType>(type);
  }
  fail<DamagedData>("its type '{}' is unknown", name);
}

/// The part at `index` describes the one after it.
Payload read_described(std::span<const ByteView> parts, std::size_t index) {
  using namespace fields;
  const Json facts = read_part(parts, index);
  const std::optional<Shape> own_shape =
      shape(at(at(facts, "shape"), 1, 2), at(at(facts, "shape"), 0, 2));
  if (!own_shape) throw DamagedData("it has no shape within the limits of a frame");
  if (index + 1 >= parts.size()) throw DamagedData("its message lacks the pixels");
  Payload payload{*own_shape, type_named(text(at(facts, "type"))), Packing::plain,
                  parts[index + 1]};
  if (const auto size = count(at(facts, "size")); size && size != payload.bytes.size())
    fail<DamagedData>("it claims {} bytes, but has {}", *size, payload.bytes.size());
  const std::string encoding = facts.contains("encoding") ? text(at(facts, "encoding")) : "<";
  if (encoding == fmt::format("bs{}-lz4<", 8 * pixel_bytes(payload.type))) {
    payload.packing = Packing::bitshuffle_lz4;
  } else if (encoding == "lz4<") {
    payload.packing = Packing::lz4_block;
  } else if (encoding != "<") {
    fail<DamagedData>("its encoding '{}' is unknown for {}", encoding, name_of(payload.type));
  }
  payload.check();
  return payload;
}

std::optional<std::size_t> count_planned(const fields::Json& settings) {
  using namespace fields;
  const std::string mode = text(at(settings, "trigger_mode"));
  const std::optional<std::uint64_t> triggers = count(at(settings, "ntrigger"));
  const std::optional<std::uint64_t> images = count(at(settings, "nimages"));
  if (mode == "inte" || mode == "exte") return triggers;
  if ((mode != "ints" && mode != "exts") || !triggers || !images) return std::nullopt;
  return std::min(*triggers, limits::kFrames) * std::min(*images, limits::kFrames);
}

SeriesHeader read_v1_header(std::span<const ByteView> parts, const std::string& detail) {
  using namespace fields;
  if (detail != "basic" && detail != "all") return {};
  const Json settings = read_part(parts, 1);
  SeriesHeader header{count_planned(settings), shape(at(settings, "y_pixels_in_detector"),
                                                     at(settings, "x_pixels_in_detector"))};
  header.saturation = number(at(settings, "countrate_correction_count_cutoff"));
  read_detector(settings,
                {{"description", "description"},
                 {"detector_number", "serial_number"},
                 {"data_collection_date", "arm_date"}},
                header);
  if (detail != "all") return header;
  const auto find_mask = [&] {
    for (std::size_t index = 2; index < parts.size(); index += 2) {
      if (text(at(read_optional_part(parts, index), "htype")).starts_with("dpixelmask"))
        return read_described(parts, index);
    }
    throw DamagedData("the header announces it, but lacks it");
  };
  add_mask(find_mask, header);
  return header;
}

ImageMessage read_v1_image(std::span<const ByteView> parts, ImageMessage image) {
  const fields::Json times_ns = read_optional_part(parts, 3);
  for (std::size_t i = 0; i < kTimeNames.size(); ++i) {
    if (const auto time_ns = fields::number(fields::at(times_ns, kTimeNames.at(i))))
      image.times.at(i) = *time_ns / 1e9;
  }
  try {
    image.images.push_back({"", read_described(parts, 1)});
  } catch (const DamagedData& error) {
    image.damage = error.what();
  }
  return image;
}

bool begins_message(ByteView part) {
  constexpr std::size_t kMostFirstPartBytes = 1024;
  if (part.empty() || part.size() > kMostFirstPartBytes || part.front() != '{') return false;
  const std::string type = fields::text(fields::at(read_optional_part({&part, 1}, 0), "htype"));
  return type.starts_with("dheader-") || type.starts_with("dimage-") ||
         type.starts_with("dseries_end-");
}

}  // namespace

std::vector<std::span<const ByteView>> split_v1_messages(std::span<const ByteView> parts) {
  std::vector<std::span<const ByteView>> messages;
  std::size_t first = 0;
  for (std::size_t next = 1; next <= parts.size(); ++next) {
    if (next < parts.size() && !begins_message(parts[next])) continue;
    messages.push_back(parts.subspan(first, next - first));
    first = next;
  }
  return messages;
}

Message parse_v1_message(std::span<const ByteView> parts) {
  using namespace fields;
  constexpr std::uint8_t kFirstCborMap = 0xA0;
  if (parts.size() == 1 && !parts.front().empty() && parts.front().front() >= kFirstCborMap)
    throw DamagedData("it seems to be CBOR, as in the newer format, for which there is dectris://");
  const Json first = read_part(parts, 0);
  const std::string type = text(at(first, "htype"));
  if (type.empty()) throw DamagedData("it has no htype");
  const Json& id = at(first, "series");
  if (type.starts_with("dseries_end-") && count(id)) return EndMessage{{due_count(id, "series")}};
  if (type.starts_with("dheader-")) {
    return StartMessage{{due_count(id, "series")},
                        read_v1_header(parts, text(at(first, "header_detail")))};
  }
  if (!type.starts_with("dimage-")) return {};
  return read_v1_image(parts, {{due_count(id, "series")}, due_count(at(first, "frame"), "frame")});
}

}  // namespace ringfold
