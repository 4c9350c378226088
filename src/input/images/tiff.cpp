// TIFF, through libtiff: grey images in strips or tiles, one or many to a file.
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "input/images/formats.hpp"

namespace ringfold {
namespace {

/// A libtiff handle with a file position of its own, so that threads can share the descriptor.
class Reader {
 public:
  explicit Reader(SharedFile file) : file_(std::move(file)), size_bytes_(file_->size_bytes()) {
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
  std::string error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

PixelType sample_type(const Reader& reader) {
  const auto bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto format = reader.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (reader.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != 1)
    throw DamagedData("is a colour image, which is not supported");
  const bool is_integer = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_INT;
  const bool has_sign = format == SAMPLEFORMAT_INT;
  if (is_integer && bits == 1) return PixelType::uint8;
  if (is_integer && bits >= 8 && bits <= 64 && std::has_single_bit(bits))
    return integer_type(bits / 8U, has_sign);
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
  if (tile.pixels() == 0 || tile.pixels() > limits::kFramePixels)
    fail<DamagedData>("its tiles of {} are beyond the limits", to_string(tile));
  const std::size_t row_bytes = divide_up(tile.columns * bits, 8);

  thread_local Bytes decoded;
  std::uint32_t number = 0;
  for (std::size_t top = 0; top < shape.rows; top += tile.rows) {
    for (std::size_t left = 0; left < shape.columns; left += tile.columns, ++number) {
      const std::size_t rows = std::min(tile.rows, shape.rows - top);
      decoded.resize(rows * row_bytes);
      // libtiff would read a part that was never written from the start of the file.
      reader.check(TIFFGetStrileOffset(reader.tiff(), number) != 0);
      const auto due = static_cast<tmsize_t>(decoded.size());
      reader.check((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                       reader.tiff(), number, decoded.data(), due) == due);
      for (std::size_t row = 0; row < rows; ++row) {
        copy_row(&decoded[row * row_bytes], std::min(tile.columns, shape.columns - left), bits,
                 &pixels[((top + row) * shape.columns + left) * size]);
      }
    }
  }
}

}  // namespace

Pages read_tiff(const SharedFile& file) {
  const Reader reader(file);
  PageList pages;
  for (;;) {
    if ((reader.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0) {
      const auto load = [file, directory = TIFFCurrentDirOffset(reader.tiff())](ByteSpan pixels) {
        const Reader own(file);
        if (TIFFCurrentDirOffset(own.tiff()) != directory)
          own.check(TIFFSetSubDirectory(own.tiff(), directory) == 1);
        read_pixels(own, pixels);
      };
      if (reader.field<std::uint16_t>(TIFFTAG_COMPRESSION) <= COMPRESSION_NONE) {
        check_room(*file, reader.shape(), reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE));
      }
      pages.add(reader.shape(), {sample_type(reader), load});
    }
    if (TIFFLastDirectory(reader.tiff()) != 0) return pages.finish();
    reader.check(TIFFReadDirectory(reader.tiff()) == 1);
  }
}

}  // namespace ringfold
