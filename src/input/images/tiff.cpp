// TIFF, through libtiff: grey images in strips or tiles, one or many to a file.
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <utility>

#include "codec/inflate.hpp"
#include "input/chunk_streams.hpp"
#include "input/images/formats.hpp"
#include "platform/arithmetic.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// The header ends with the offset of the first directory, which BigTIFF makes twice as long.
std::string header_leading_to(const File& file, std::uint64_t directory) {
  const std::size_t offset_bytes = file.read_text(0, 4).find('+') == std::string::npos ? 4 : 8;
  const std::string start = file.read_text(0, offset_bytes);
  std::string offset(reinterpret_cast<const char*>(&directory), offset_bytes);
  if (start.starts_with('M')) std::ranges::reverse(offset);
  return start + offset;
}

/// A libtiff handle with a file position of its own, so that threads can share the descriptor.
class Reader {
 public:
  /// With a `directory`, libtiff is shown that one as the first. It would otherwise count all those
  /// before it.
  explicit Reader(SharedFile file, std::uint64_t directory = 0)
      : file_(std::move(file)), size_bytes_(file_->size_bytes()) {
    if (directory != 0) header_ = header_leading_to(*file_, directory);
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), limits::kChunkBytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
    // Detectors write private tags, each of which would draw a warning.
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return static_cast<Reader*>(self)->size_bytes_; }, nullptr,
        nullptr, options.get()));
    check(tiff_ != nullptr);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  [[nodiscard]] TIFF* tiff() const { return tiff_.get(); }
  [[nodiscard]] const File& file() const { return *file_; }

  void check(bool succeeded) const {
    if (!succeeded)
      fail<DamagedData>("cannot be read as TIFF: {}",
                        error_.empty() ? "its data is incomplete" : error_);
  }

  template <class T>
  [[nodiscard]] T field(std::uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff(), tag, &value);
    return value;
  }

  [[nodiscard]] Shape shape() const {
    return {field<std::uint32_t>(TIFFTAG_IMAGELENGTH), field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)};
  }

 private:
  static tmsize_t read(thandle_t handle, void* buffer, tmsize_t count) {
    auto& self = *static_cast<Reader*>(handle);
    try {
      const std::size_t done = self.file_->read_until_end(
          self.position_, {static_cast<std::uint8_t*>(buffer), static_cast<std::size_t>(count)});
      if (self.position_ < self.header_.size())
        self.header_.copy(static_cast<char*>(buffer), done, self.position_);
      self.position_ += done;
      return static_cast<tmsize_t>(done);
    } catch (const Error& error) {
      self.error_ = error.what();
      return -1;
    }
  }

  static toff_t seek(thandle_t handle, toff_t offset, int origin) {
    auto& self = *static_cast<Reader*>(handle);
    if (origin != SEEK_CUR) self.position_ = origin == SEEK_END ? self.size_bytes_ : 0;
    return self.position_ += offset;
  }

  static int keep_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                        va_list arguments) {
    std::array<char, 256> text{};
    static_cast<void>(std::vsnprintf(text.data(), text.size(), format, arguments));
    static_cast<Reader*>(handle)->error_ = split_lines(text.data()).front();
    return 1;
  }

  SharedFile file_;
  std::uint64_t size_bytes_;
  std::uint64_t position_ = 0;
  /// These bytes take the place of the first in the file.
  std::string header_;
  std::string error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

PixelType sample_type(const Reader& reader) {
  const auto bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto format = reader.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (reader.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != 1)
    throw DamagedData("is a colour image, which is not supported");
  const bool is_integer = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_INT;
  const bool is_signed = format == SAMPLEFORMAT_INT;
  if (is_integer && bits == 1) return PixelType::uint8;
  if (is_integer && bits >= 8 && bits <= 64 && std::has_single_bit(bits))
    return integer_type(bits / 8U, is_signed);
  if (format == SAMPLEFORMAT_IEEEFP && bits == 32) return PixelType::float32;
  if (format == SAMPLEFORMAT_IEEEFP && bits == 64) return PixelType::float64;
  fail<DamagedData>("its samples of {} bits in format {} are not supported", bits, format);
}

void copy_row(const std::uint8_t* from, std::size_t count, std::size_t bits, std::uint8_t* to) {
  if (bits > 1) {
    std::memcpy(to, from, count * bits / 8);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) to[i] = from[i / 8] >> (7 - i % 8) & 1;
}

/// libtiff stops once it has the pixels that it needs, and so can miss a wrong checksum.
void inflate_tile(const Reader& reader, std::uint32_t number, std::size_t due_bytes,
                  Bytes& decoded) {
  const std::uint64_t stored_bytes = TIFFGetStrileByteCount(reader.tiff(), number);
  reader.check(stored_bytes <= reader.file().size_bytes());
  thread_local Bytes stream;
  stream.resize(stored_bytes);
  reader.check(reader.file().read_until_end(TIFFGetStrileOffset(reader.tiff(), number), stream) ==
               stream.size());
  if (reader.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB)
    TIFFReverseBits(stream.data(), static_cast<tmsize_t>(stream.size()));
  reader.check(inflate(stream, DeflateWrapper::zlib, decoded) >= due_bytes);
}

/// A strip is a tile as wide as the image.
void read_pixels(const Reader& reader, ByteSpan pixels) {
  const Shape shape = reader.shape();
  const std::size_t size = pixel_bytes(sample_type(reader));
  if (shape.pixels() * size != pixels.size())
    throw DamagedData("it has changed since the job began");
  const std::size_t bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const bool tiled = TIFFIsTiled(reader.tiff()) != 0;
  const Shape tile = tiled
                         ? Shape{reader.field<std::uint32_t>(TIFFTAG_TILELENGTH),
                                 reader.field<std::uint32_t>(TIFFTAG_TILEWIDTH)}
                         : Shape{std::min<std::size_t>(
                                     reader.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), shape.rows),
                                 shape.columns};
  // Writers keep their usual tiles for a small image, but none are larger than this.
  constexpr std::size_t kLargestUsualTile = std::size_t{2048} * 2048;
  if (tile.pixels() == 0 || tile.pixels() > std::max(4 * shape.pixels(), kLargestUsualTile))
    fail<DamagedData>("its tiles of {} are beyond the limits", to_string(tile));
  const std::size_t row_bytes = divide_up(tile.columns * bits, 8);

  const auto compression = reader.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  const bool is_deflated =
      compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
  const bool needs_libtiff = !is_deflated || TIFFIsByteSwapped(reader.tiff()) != 0 ||
                             reader.field<std::uint16_t>(TIFFTAG_PREDICTOR) != PREDICTOR_NONE;
  thread_local Bytes decoded;
  decoded.resize(tile.rows * row_bytes);
  std::uint32_t number = 0;
  for (std::size_t top = 0; top < shape.rows; top += tile.rows) {
    for (std::size_t left = 0; left < shape.columns; left += tile.columns, ++number) {
      const std::size_t rows = std::min(tile.rows, shape.rows - top);
      // libtiff would read a part that was never written from the start of the file.
      reader.check(TIFFGetStrileOffset(reader.tiff(), number) != 0);
      const auto due = static_cast<tmsize_t>(rows * row_bytes);
      if (is_deflated) inflate_tile(reader, number, rows * row_bytes, decoded);
      reader.check(!needs_libtiff || (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                                         reader.tiff(), number, decoded.data(), due) == due);
      for (std::size_t row = 0; row < rows; ++row) {
        copy_row(&decoded[row * row_bytes], std::min(tile.columns, shape.columns - left), bits,
                 &pixels[((top + row) * shape.columns + left) * size]);
      }
    }
  }
}

/// Returns where the pixels begin if they lie in the file as they do in memory, and otherwise 0.
std::uint64_t offset_of_plain_pixels(const Reader& reader) {
  const std::size_t bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  if (reader.field<std::uint16_t>(TIFFTAG_COMPRESSION) > COMPRESSION_NONE || bits < 8 ||
      reader.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB ||
      TIFFIsTiled(reader.tiff()) != 0 || TIFFIsByteSwapped(reader.tiff()) != 0)
    return 0;
  const Shape shape = reader.shape();
  const std::size_t strip_rows = reader.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP);
  if (strip_rows == 0 || shape.pixels() > limits::kFramePixels) return 0;
  const std::uint64_t first = TIFFGetStrileOffset(reader.tiff(), 0);
  std::uint64_t end = first;
  std::uint32_t strip = 0;
  for (std::size_t top = 0; top < shape.rows; top += strip_rows, ++strip) {
    const std::size_t bytes = std::min(strip_rows, shape.rows - top) * shape.columns * bits / 8;
    if (TIFFGetStrileOffset(reader.tiff(), strip) != end ||
        TIFFGetStrileByteCount(reader.tiff(), strip) < bytes)
      return 0;
    end += bytes;
  }
  return first < end && end <= reader.file().size_bytes() ? first : 0;
}

/// Takes the lines of the description, and the tags in which areaDetector keeps "Name:value".
HeaderItems read_header_items(const Reader& reader) {
  constexpr std::uint32_t kFirstAttributeTag = 65010;
  HeaderItems items;
  const char* text = "";
  TIFFGetField(reader.tiff(), TIFFTAG_IMAGEDESCRIPTION, &text);
  items.add_lines(text);
  for (int number = 0; number < TIFFGetTagListCount(reader.tiff()); ++number) {
    const std::uint32_t tag = TIFFGetTagListEntry(reader.tiff(), number);
    const TIFFField* field = TIFFFindField(reader.tiff(), tag, TIFF_ASCII);
    std::uint32_t length = 0;
    if (tag >= kFirstAttributeTag && field != nullptr && TIFFFieldIsAnonymous(field) != 0 &&
        TIFFGetField(reader.tiff(), tag, &length, &text) == 1 && text != nullptr)
      items.add_lines(split_lines({text, length}).front());
  }
  add_marccd_items(reader.file(), items);
  return items;
}

struct Directory {
  std::uint64_t offset;
  PixelType type;
  std::uint64_t offset_of_plain_pixels;
};

/// How many images the first directory's description promises. ImageJ has "images=3", and tifffile
/// a shape with "truncated".
std::size_t promised_images(std::string_view description, Shape shape) {
  const auto between = [&](std::string_view start, char end) {
    const std::size_t at = description.find(start);
    return at == std::string_view::npos ? std::string_view()
                                        : split(description.substr(at + start.size()), end).front();
  };
  if (description.starts_with("ImageJ="))
    return parse_number<std::uint32_t>(trim(between("images=", '\n'))).value_or(1);
  if (description.find(R"("truncated": true)") == std::string_view::npos) return 1;
  double pixels = 1;
  for (const std::string_view length : split(between(R"("shape": [)", ']'), ','))
    pixels *= parse_number<std::uint32_t>(trim(length)).value_or(1);
  return static_cast<std::size_t>(std::clamp(
      pixels / static_cast<double>(std::max<std::size_t>(shape.pixels(), 1)), 1.0, 0x1p32));
}

/// A stack of more than 4 GiB has a single directory, and its images follow each other.
Pages read_undirected_images(const Reader& reader, const SharedFile& file, std::size_t images) {
  if (reader.field<std::uint16_t>(TIFFTAG_COMPRESSION) > COMPRESSION_NONE ||
      TIFFIsTiled(reader.tiff()) != 0 || reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE) < 8)
    fail<DamagedData>("claims {} images, but has a directory for only the first", images);
  const PixelType type = sample_type(reader);
  const Shape shape = reader.shape();
  check_room(*file, shape, 8 * pixel_bytes(type));
  // The frames of a file that was cut short are damaged; a wild claim gets no rows at all.
  constexpr std::size_t kMostClaimedRatio = 1000;
  const std::size_t image_bytes =
      std::min(shape.pixels(), limits::kFramePixels) * pixel_bytes(type);
  if (images * image_bytes / kMostClaimedRatio > file->size_bytes())
    fail<DamagedData>("claims {} images, but has only {} bytes", images, file->size_bytes());
  return {shape,
          {images},
          [=, first = TIFFGetStrileOffset(reader.tiff(), 0),
           big_endian = TIFFIsBigEndian(reader.tiff()) != 0](std::size_t index) {
            return raw_page(file, first + index * image_bytes, type, big_endian);
          }};
}

}  // namespace

Pages read_tiff(const SharedFile& file) {
  const Reader reader(file);
  const char* text = "";
  TIFFGetField(reader.tiff(), TIFFTAG_IMAGEDESCRIPTION, &text);
  const std::string description = text;
  const std::size_t images = promised_images(description, reader.shape());
  if (images > 1 && TIFFLastDirectory(reader.tiff()) != 0)
    return read_undirected_images(reader, file, images);
  const auto directories = std::make_shared<std::vector<Directory>>();
  Shape shape;
  for (;;) {
    if ((reader.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0) {
      if (reader.field<std::uint16_t>(TIFFTAG_COMPRESSION) <= COMPRESSION_NONE) {
        check_room(*file, reader.shape(), reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE));
      }
      check_same_shape(directories->size(), reader.shape(), shape);
      shape = reader.shape();
      directories->push_back({TIFFCurrentDirOffset(reader.tiff()), sample_type(reader),
                              offset_of_plain_pixels(reader)});
    }
    if (TIFFLastDirectory(reader.tiff()) != 0) break;
    reader.check(TIFFReadDirectory(reader.tiff()) == 1);
  }
  if (directories->empty()) throw DamagedData("holds no image");
  return {shape, {directories->size()}, [=](std::size_t index) {
            const auto [directory, type, plain_at] = (*directories)[index];
            return Page{
                .type = type,
                .load = [file, at = directory](
                            ByteSpan pixels) { read_pixels(Reader(file, at), pixels); },
                .header = [file, at = directory] { return read_header_items(Reader(file, at)); },
                .limits = limits_in_pilatus_header(description, type),
                .open = plain_at != 0 ? stream_of_raw(file, plain_at) : OpenPixels()};
          }};
}

}  // namespace ringfold
