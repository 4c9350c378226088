// The crystallographic binary format, as detectors write it: one image, in byte-offset coding.
#include <openssl/evp.h>

#include <array>
#include <limits>

#include "codec/byte_order.hpp"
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

/// Each pixel is a difference from the one before, in one byte. The lowest value of a width says
/// that one of twice the width follows instead.
template <class Width = std::int8_t>
std::int64_t take_difference(ByteView& rest) {
  if (rest.size() < sizeof(Width)) throw DamagedData("its data ends before its last pixel");
  const auto difference = load_little_endian<Width>(rest.data());
  rest = rest.subspan(sizeof(Width));
  if (difference != std::numeric_limits<Width>::min()) [[likely]]
    return difference;
  if constexpr (sizeof(Width) == 1) return take_difference<std::int16_t>(rest);
  if constexpr (sizeof(Width) == 2) return take_difference<std::int32_t>(rest);
  if constexpr (sizeof(Width) == 4) return take_difference<std::int64_t>(rest);
  return difference;
}

void decode_byte_offsets(ByteView rest, PixelType type, ByteSpan pixels) {
  visit_pixel_type(type, [&]<class T>(T) {
    // Writers let differences wrap round in the pixel's own width.
    std::uint64_t value = 0;
    for (T& pixel : std::span(reinterpret_cast<T*>(pixels.data()), pixels.size() / sizeof(T))) {
      value += static_cast<std::uint64_t>(take_difference(rest));
      pixel = static_cast<T>(value);
    }
  });
  if (!rest.empty()) throw DamagedData("its data goes on after its last pixel");
}

/// One wrong byte would shift every later pixel, and nothing else would show it.
void verify_md5(ByteView data, const std::string& claimed_base64) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  std::size_t length = 0;
  // MD5 guards against accidents here, so it is asked for even where policy bars it from security.
  if (EVP_Q_digest(nullptr, "MD5", "-fips", data.data(), data.size(), digest.data(), &length) !=
      1) {
    fail("this system's OpenSSL cannot compute the MD5 sums of CBF files");
  }
  std::array<unsigned char, 2 * EVP_MAX_MD_SIZE> text{};
  EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(length));
  if (claimed_base64 != reinterpret_cast<const char*>(text.data()))
    throw DamagedData("its MD5 sum is wrong");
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
  const auto load = [stored, type,
                     md5 = fields.has("Content-MD5") ? fields.text("Content-MD5")
                                                     : ""](ByteSpan pixels) {
    thread_local Bytes data;
    data.resize(stored.size);
    stored.read(0, data);
    if (!md5.empty()) verify_md5(data, md5);
    decode_byte_offsets(data, type, pixels);
  };
  const Shape shape{fields.count("X-Binary-Size-Second-Dimension"),
                    fields.count("X-Binary-Size-Fastest-Dimension")};
  check_room(*file, shape, 8);
  PageList pages;
  pages.add(shape,
            {.type = type,
             .load = load,
             .limits = limits_in_pilatus_header(std::string_view(text).substr(0, section), type)});
  return pages.finish();
}

}  // namespace ringfold
