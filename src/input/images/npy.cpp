// NumPy's format: a version, the length of a header, a Python dictionary and the elements.
#include <array>
#include <cstring>

#include "codec/byte_order.hpp"
#include "input/images/formats.hpp"
#include "platform/choice.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr auto kTypeCodes = std::to_array<Choice<PixelType>>({
    {"b1", PixelType::uint8},
    {"u1", PixelType::uint8},
    {"i1", PixelType::int8},
    {"u2", PixelType::uint16},
    {"i2", PixelType::int16},
    {"u4", PixelType::uint32},
    {"i4", PixelType::int32},
    {"u8", PixelType::uint64},
    {"i8", PixelType::int64},
    {"f4", PixelType::float32},
    {"f8", PixelType::float64},
});

struct NpyArray {
  SharedFile file;
  std::uint64_t data_offset = 0;
  PixelType type = PixelType::uint8;
  bool big_endian = false;
  Shape shape;
  std::vector<std::size_t> leading;
};

/// The text after a key's colon, up to the first of `ends`.
std::string_view value_of(std::string_view header, std::string_view key, std::string_view ends) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail<DamagedData>("its header has no {}", key);
  header.remove_prefix(colon + 1);
  return trim(header.substr(0, header.find_first_of(ends)));
}

void read_type(std::string_view header, NpyArray& array) {
  // For example '<u2'.
  const std::string_view description = value_of(header, "descr", ",}");
  for (const auto& code : kTypeCodes) {
    if (description.size() != 5 || description.substr(2, 2) != code.name) continue;
    array.type = code.value;
    array.big_endian = description[1] == '>';
    return;
  }
  fail<DamagedData>("its type {} is not supported", excerpt(description));
}

void read_shape(std::string_view header, NpyArray& array) {
  const std::string_view tuple = value_of(header, "shape", ")");
  std::vector<std::size_t> lengths;
  double bytes = static_cast<double>(pixel_bytes(array.type));
  for (std::string_view item : split(tuple.substr(tuple.find('(') + 1), ',')) {
    item = trim(item);
    if (item.ends_with('L')) item.remove_suffix(1);  // Python 2's long integers.
    if (item.empty()) continue;
    const auto length = parse_number<std::size_t>(item);
    if (!length) fail<DamagedData>("its shape {}) cannot be read", excerpt(tuple));
    lengths.push_back(*length);
    bytes *= static_cast<double>(*length);
  }
  if (lengths.size() < 2) throw DamagedData("has fewer than two axes, so it holds no image");
  // The frames of a file that was cut short are damaged; a wild claim gets no rows at all.
  constexpr double kMostClaimedRatio = 1000;
  if (bytes > kMostClaimedRatio * static_cast<double>(array.file->size_bytes())) {
    fail<DamagedData>("claims the shape {}), but has only {} bytes", excerpt(tuple),
                      array.file->size_bytes());
  }
  array.shape = {lengths[lengths.size() - 2], lengths.back()};
  array.leading.assign(lengths.begin(), lengths.end() - 2);
}

/// In Fortran order the frames vary fastest, so each is spread over the whole file.
void gather_fortran_frame(const NpyArray& array, std::size_t index, ByteSpan pixels) {
  std::size_t frames = 1;
  std::size_t place = 0;
  for (std::size_t axis = array.leading.size(); axis-- > 0;) {
    place = place * array.leading[axis] + index % array.leading[axis];
    index /= array.leading[axis];
    frames *= array.leading[axis];
  }
  const std::size_t size = pixel_bytes(array.type);
  Bytes column_bytes(array.shape.rows * frames * size);
  for (std::size_t column = 0; column < array.shape.columns; ++column) {
    StoredBytes{array.file, array.data_offset + column * column_bytes.size(), column_bytes.size()}
        .read(0, column_bytes);
    for (std::size_t row = 0; row < array.shape.rows; ++row) {
      std::memcpy(&pixels[(row * array.shape.columns + column) * size],
                  &column_bytes[(row * frames + place) * size], size);
    }
  }
  if (array.big_endian) swap_byte_order(pixels, size);
}

}  // namespace

Pages read_npy(const SharedFile& file) {
  std::array<std::uint8_t, 12> start{};
  StoredBytes{file, 0, start.size()}.read(0, start);
  const bool version_1 = start[6] == 1;
  const std::size_t header_offset = version_1 ? 10 : 12;
  const std::size_t header_bytes = version_1 ? load_little_endian<std::uint16_t>(&start[8])
                                             : load_little_endian<std::uint32_t>(&start[8]);
  if (header_bytes > limits::kTextFileBytes)
    fail<DamagedData>("its header claims {} bytes, and the limit is {}", header_bytes,
                      limits::kTextFileBytes);
  const std::string header = file->read_text(header_offset, header_bytes);

  NpyArray array;
  array.file = file;
  array.data_offset = header_offset + header_bytes;
  read_type(header, array);
  read_shape(header, array);
  const std::string_view order = value_of(header, "fortran_order", ",}");
  if (order != "True" && order != "False")
    fail<DamagedData>("its fortran_order is {}", excerpt(order));
  return {
      array.shape, array.leading, [array, fortran = order == "True"](std::size_t index) -> Page {
        if (fortran)
          return {array.type,
                  [array, index](ByteSpan pixels) { gather_fortran_frame(array, index, pixels); }};
        const std::size_t frame_bytes = array.shape.pixels() * pixel_bytes(array.type);
        Page page = raw_page(array.file, array.data_offset + index * frame_bytes, array.type,
                             array.big_endian);
        // A file that is mapped for writing has all its frames from the start, and they hold 0.
        page.filling.emplace();
        return page;
      }};
}

}  // namespace ringfold
