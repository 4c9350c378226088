// The ESRF data format: for each image, "key = value ;" items between braces, then its pixels.
#include <algorithm>
#include <array>
#include <cmath>

#include "codec/byte_order.hpp"
#include "codec/inflate.hpp"
#include "input/images/formats.hpp"
#include "platform/choice.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr auto kDataTypes = std::to_array<Choice<PixelType>>({
    {"unsignedbyte unsigned8", PixelType::uint8},
    {"signedbyte signed8", PixelType::int8},
    {"unsignedshort unsigned16 unsignedshortinteger", PixelType::uint16},
    {"signedshort signed16", PixelType::int16},
    {"unsignedinteger unsigned32 unsignedlong", PixelType::uint32},
    {"signedinteger signed32 signedlong", PixelType::int32},
    {"unsigned64", PixelType::uint64},
    {"signed64", PixelType::int64},
    {"floatvalue float float32 floatieee32", PixelType::float32},
    {"doublevalue double floatieee64 doubleieee64", PixelType::float64},
});

PixelType data_type(const HeaderFields& fields) {
  const std::string name = to_lower(fields.text("DataType"));
  for (const auto& type : kDataTypes) {
    if (std::ranges::count(split(type.name, ' '), name) > 0) return type.value;
  }
  fail<DamagedData>("its DataType '{}' is not supported", excerpt(fields.text("DataType")));
}

/// Adds the items of the header at `offset`, and moves that to the end of the header.
void read_header(const File& file, std::uint64_t& offset, HeaderFields& fields) {
  for (std::size_t most_bytes = 4096; most_bytes <= limits::kTextFileBytes; most_bytes *= 16) {
    const std::string text = file.read_text(offset, most_bytes);
    const std::size_t end = std::min(text.find("}\n"), text.find("}\r\n"));
    if (end == std::string::npos) continue;
    const std::string_view header = trim(std::string_view(text).substr(0, end));
    if (!header.starts_with('{')) break;
    for (const std::string_view line : split_lines(header.substr(1)))
      fields.add(split(line, ';'), '=');
    offset += text.find('\n', end) + 1;
    return;
  }
  fail<DamagedData>("has no whole EDF header at byte {}", offset);
}

std::optional<DeflateWrapper> compression_of(const HeaderFields& fields) {
  const std::string name = fields.has("Compression") ? to_lower(fields.text("Compression")) : "no";
  if (name.starts_with("no") || name.starts_with("un")) return std::nullopt;
  if (name.starts_with("gz")) return DeflateWrapper::gzip;
  if (name == "z" || name == "zlib" || name == "zcompression") return DeflateWrapper::zlib;
  fail<ForeignVariant>("its Compression '{}' is not supported",
                       excerpt(fields.text("Compression")));
}

/// A block is named as in "1.Image.Psd". Its errors, or its mask, follow under another last word.
bool accompanies_an_image(const HeaderFields& fields) {
  if (!fields.has("EDF_DataBlockID")) return false;
  const std::string name = to_lower(fields.text("EDF_DataBlockID"));
  return std::ranges::any_of(std::array{".error", ".variance", ".mask"}, [&](const char* word) {
    return name.find(word) != std::string::npos;
  });
}

/// By the format's convention, a dummy whose tolerance reaches 0 stands for none.
std::optional<std::pair<double, double>> dummy_of(const HeaderFields& fields) {
  const auto number = [&](std::string_view key) {
    return fields.has(key) ? parse_number<double>(fields.text(key)).value_or(0) : 0;
  };
  const double tolerance = std::abs(number("DDummy"));
  if (!(std::abs(number("Dummy")) > tolerance)) return std::nullopt;
  return std::pair(number("Dummy"), tolerance);
}

Page compressed_page(const StoredBytes& stored, DeflateWrapper wrapper, PixelType type,
                     bool big_endian) {
  return {type, [=](ByteSpan pixels) {
            thread_local Bytes packed;
            packed.resize(stored.size);
            stored.read(0, packed);
            if (inflate(packed, wrapper, pixels) != pixels.size())
              throw DamagedData("its compressed data ends before its last pixel");
            if (big_endian) swap_byte_order(pixels, pixel_bytes(type));
          }};
}

void refuse_unsupported(const HeaderFields& fields) {
  if (fields.has("EDF_BinaryFileName"))
    throw ForeignVariant("its pixels lie in another file, which is not supported");
  if (fields.has("Dim_3") && fields.count("Dim_3") > 1)
    throw DamagedData("its images have three axes, which is not supported");
}

/// "counter/mon" is the word of `counter_pos` that stands where "mon" does in `counter_mne`. So is
/// "mon", unless that is a key of its own.
HeaderItems items_of(const HeaderFields& fields) {
  HeaderItems items = fields.items();
  const auto words = [&](const std::string& list) {
    auto found = fields.has(list) ? split(fields.text(list), ' ') : std::vector<std::string_view>{};
    std::erase(found, "");
    return found;
  };
  for (const std::string& key : items.keys()) {
    if (!key.ends_with("_mne")) continue;
    const std::string kind = key.substr(0, key.rfind('_'));
    const auto names = words(key);
    const auto values = words(kind + "_pos");
    for (std::size_t i = 0; i < std::min(names.size(), values.size()); ++i) {
      items.add(fmt::format("{}/{}", kind, names[i]), values[i]);
      if (!fields.has(names[i])) items.add(names[i], values[i]);
    }
  }
  return items;
}

/// Returns the size of the image's data.
std::size_t add_page(const SharedFile& file, std::uint64_t offset, const HeaderFields& fields,
                     PageList& pages) {
  constexpr std::size_t kPaddingBytes = 512;
  refuse_unsupported(fields);
  const std::optional<DeflateWrapper> compression = compression_of(fields);
  const Shape shape{fields.has("Dim_2") ? fields.count("Dim_2") : 1, fields.count("Dim_1")};
  const PixelType type = data_type(fields);
  const std::size_t due_bytes = std::min(shape.pixels(), limits::kFramePixels) * pixel_bytes(type);
  const std::string_view size_key = fields.has("EDF_BinarySize") ? "EDF_BinarySize" : "Size";
  const std::size_t bytes = fields.has(size_key) ? fields.count(size_key) : due_bytes;

  if (compression ? offset + bytes > file->size_bytes()
                  : bytes < due_bytes || bytes >= due_bytes + kPaddingBytes) {
    fail<DamagedData>("its {}, {} bytes, does not fit {} pixels of {}", size_key, bytes,
                      to_string(shape), name_of(type));
  }
  const std::string order = to_lower(fields.text("ByteOrder"));
  if (order != "highbytefirst" && order != "lowbytefirst")
    fail<DamagedData>("its ByteOrder '{}' is unknown", excerpt(order));
  if (!compression) check_room(*file, shape, 8 * pixel_bytes(type));
  const bool big_endian = order == "highbytefirst";
  Page page = compression ? compressed_page({file, offset, bytes}, *compression, type, big_endian)
                          : raw_page(file, offset, type, big_endian);
  page.dummy = dummy_of(fields);
  page.header = [fields] { return items_of(fields); };
  pages.add(shape, std::move(page));
  return bytes;
}

}  // namespace

Pages read_edf(const SharedFile& file) {
  PageList pages;
  // A file of nothing else is read as these, so that it can serve as a variance or a mask.
  PageList companions;
  bool has_image = false;
  HeaderFields general;
  for (std::uint64_t offset = 0; !trim(file->read_text(offset, 8)).empty();) {
    const bool is_first = offset == 0;
    HeaderFields fields = general;
    read_header(*file, offset, fields);
    // A first header without an image holds what the others leave out.
    if (is_first && fields.has("EDF_DataFormatVersion") && !fields.has("EDF_DataBlockID")) {
      general = fields;
    } else {
      const bool is_image = !accompanies_an_image(fields);
      has_image |= is_image;
      offset += add_page(file, offset, fields, is_image ? pages : companions);
    }
  }
  return (has_image ? pages : companions).finish();
}

}  // namespace ringfold
