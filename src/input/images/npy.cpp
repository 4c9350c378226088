// NumPy's format: a version, the length of a header, a Python dictionary and the elements.
#include <algorithm>
#include <array>
#include <mutex>

#include "codec/byte_order.hpp"
#include "input/images/formats.hpp"
#include "platform/choice.hpp"
#include "platform/interruption.hpp"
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

/// Writes the rows of `from` as the columns of `to`.
void transpose_elements(ByteView from, Shape shape, PixelType type, ByteSpan to) {
  constexpr std::size_t kTile = 32;
  visit_pixel_type(type, [&]<class T>(T) {
    const auto* source = reinterpret_cast<const T*>(from.data());
    auto* target = reinterpret_cast<T*>(to.data());
    for (std::size_t top = 0; top < shape.rows; top += kTile) {
      for (std::size_t column = 0; column < shape.columns; ++column) {
        for (std::size_t row = top; row < std::min(top + kTile, shape.rows); ++row)
          target[column * shape.rows + row] = source[row * shape.columns + column];
      }
    }
  });
}

/// In Fortran order the frames vary fastest, so each is spread over the whole file. One pass
/// therefore sorts the file into a temporary one, which has one frame after the other.
class FortranFrames {
 public:
  explicit FortranFrames(NpyArray array) : array_(std::move(array)) {}

  void load(std::size_t index, ByteSpan pixels) {
    std::size_t frames = 1;
    std::size_t place = 0;
    for (std::size_t axis = array_.leading.size(); axis-- > 0;) {
      place = place * array_.leading[axis] + index % array_.leading[axis];
      index /= array_.leading[axis];
      frames *= array_.leading[axis];
    }
    thread_local Bytes by_column;
    by_column.resize(pixels.size());
    if (frames == 1) {
      StoredBytes{array_.file, array_.data_offset, pixels.size()}.read(0, by_column);
    } else {
      sorted(frames).read(place * pixels.size(), by_column);
    }
    transpose_elements(by_column, {array_.shape.columns, array_.shape.rows}, array_.type, pixels);
    if (array_.big_endian) swap_byte_order(pixels, pixel_bytes(array_.type));
  }

 private:
  const File& sorted(std::size_t frames) {
    const std::scoped_lock lock(mutex_);
    if (sorted_) return *sorted_;
    const std::size_t size = pixel_bytes(array_.type);
    const std::size_t pixels = array_.shape.pixels();
    if (array_.data_offset + frames * pixels * size > array_.file->size_bytes())
      throw DamagedData("the file ends before its data does (was it cut short?)");
    File file = File::in_temporary_folder("a sorted copy of " + array_.file->path());
    // Reads and writes then both have kilobytes at a time, however many frames there are.
    constexpr std::size_t kSideBytes = 8192;
    const std::size_t most_frames = std::min(frames, kSideBytes / size / 2);
    const std::size_t most_pixels = kSideBytes * kSideBytes / 16 / size / most_frames;
    Bytes block(most_pixels * most_frames * size);
    Bytes turned(block.size());
    for (std::size_t pixel = 0; pixel < pixels; pixel += most_pixels) {
      for (std::size_t frame = 0; frame < frames; frame += most_frames) {
        check_interruption();
        const Shape part{std::min(most_pixels, pixels - pixel),
                         std::min(most_frames, frames - frame)};
        const std::size_t reads = part.columns == frames ? 1 : part.rows;
        const std::size_t read_bytes = part.pixels() * size / reads;
        for (std::size_t row = 0; row < reads; ++row)
          StoredBytes{array_.file, array_.data_offset, 0}.read(
              ((pixel + row) * frames + frame) * size,
              std::span(block).subspan(row * read_bytes, read_bytes));
        transpose_elements(block, part, array_.type, turned);
        for (std::size_t column = 0; column < part.columns; ++column)
          file.write(((frame + column) * pixels + pixel) * size,
                     std::span(turned).subspan(column * part.rows * size, part.rows * size));
      }
    }
    return sorted_.emplace(std::move(file));
  }

  NpyArray array_;
  std::mutex mutex_;
  std::optional<File> sorted_;
};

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
  const auto fortran = order == "True" ? std::make_shared<FortranFrames>(array) : nullptr;
  return {array.shape, array.leading, [array, fortran](std::size_t index) -> Page {
            if (fortran)
              return {array.type,
                      [fortran, index](ByteSpan pixels) { fortran->load(index, pixels); }};
            const std::size_t frame_bytes = array.shape.pixels() * pixel_bytes(array.type);
            Page page = raw_page(array.file, array.data_offset + index * frame_bytes, array.type,
                                 array.big_endian);
            // A file that is mapped for writing has all its frames from the start, and they hold 0.
            page.filling.emplace();
            return page;
          }};
}

}  // namespace ringfold
