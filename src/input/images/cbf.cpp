// The crystallographic binary format, as detectors write it: one image, in byte-offset coding.
#include <array>

#include "input/images/byte_offsets.hpp"
#include "input/images/formats.hpp"
#include "platform/choice.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr std::string_view kSection = "--CIF-BINARY-FORMAT-SECTION--";
constexpr std::string_view kDataStart = "\x0c\x1a\x04\xd5";

constexpr auto kElementTypes = std::to_array<Choice<PixelType>>({
    {"unsigned 8-bit integer", PixelType::uint8},
    {"signed 8-bit integer", PixelType::int8},
    {"unsigned 16-bit integer", PixelType::uint16},
    {"signed 16-bit integer", PixelType::int16},
    {"unsigned 32-bit integer", PixelType::uint32},
    {"signed 32-bit integer", PixelType::int32},
    {"unsigned 64-bit integer", PixelType::uint64},
    {"signed 64-bit integer", PixelType::int64},
});

PixelType element_type(const HeaderFields& fields) {
  std::string name = to_lower(fields.text("X-Binary-Element-Type"));
  std::erase(name, '"');
  for (const auto& type : kElementTypes) {
    if (type.name == name) return type.value;
  }
  fail<DamagedData>("its element type '{}' is not supported", excerpt(name));
}

}  // namespace

Pages read_cbf(const SharedFile& file) {
  std::string text = file->read_text(0, 16384);
  if (text.find(kDataStart) == std::string::npos) text = file->read_text(0, limits::kTextFileBytes);
  const std::size_t data_start = text.find(kDataStart);
  const std::size_t section = text.rfind(kSection, data_start);
  if (data_start == std::string::npos || section == std::string::npos)
    throw DamagedData("has no binary section");
  const std::string_view header = std::string_view(text).substr(section, data_start - section);
  if (to_lower(header).find("x-cbf_byte_offset") == std::string::npos) {
    throw DamagedData("its compression is not byte-offset, the only one that is supported");
  }
  HeaderFields fields;
  fields.add(split_lines(header), ':');
  if (fields.has("X-Binary-Element-Byte-Order") &&
      to_lower(fields.text("X-Binary-Element-Byte-Order")) != "little_endian") {
    throw DamagedData("is not little-endian, which is not supported");
  }
  const StoredBytes stored{file, data_start + kDataStart.size(), fields.count("X-Binary-Size")};
  if (stored.offset + stored.size > file->size_bytes()) {
    fail<DamagedData>("claims {} bytes of data, but ends at byte {} (was it cut short?)",
                      stored.size, file->size_bytes());
  }
  if (file->read_text(stored.offset + stored.size, 16384).find(kDataStart) != std::string::npos) {
    throw DamagedData("holds several images, which is not supported for CBF");
  }
  const PixelType type = element_type(fields);
  const OpenPixels open = stream_of_byte_offsets(
      stored, type, fields.has("Content-MD5") ? fields.text("Content-MD5") : "");
  const Shape shape{fields.count("X-Binary-Size-Second-Dimension"),
                    fields.count("X-Binary-Size-Fastest-Dimension")};
  check_room(*file, shape, 8);
  PageList pages;
  pages.add(shape,
            {.type = type,
             .load = [open](ByteSpan pixels) { load_from_stream(open, pixels); },
             .header =
                 [lines = text.substr(0, section)] {
                   HeaderItems items;
                   items.add_lines(lines);
                   return items;
                 },
             .limits = limits_in_pilatus_header(std::string_view(text).substr(0, section), type),
             .open = open});
  return pages.finish();
}

}  // namespace ringfold
