// The image formats. Each reader parses headers only, and leaves the pixels to the workers.
// All throw DamagedData, without the file's name.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/damaged_data.hpp"
#include "input/frame.hpp"
#include "input/header_items.hpp"
#include "platform/shape.hpp"

namespace ringfold {

using SharedFile = std::shared_ptr<const File>;

struct Page {
  PixelType type;
  /// From any thread.
  std::function<void(ByteSpan)> load;
  /// Unset if the format has no header items.
  std::function<HeaderItems()> header{};
  /// The value that its header gives to pixels without a measurement, and the tolerance of that.
  std::optional<std::pair<double, double>> dummy{};
  ValueLimits limits{};
  std::optional<Filling> filling{};
  /// This is set where the same pixels can also be read piece by piece.
  OpenPixels open{};
};

/// The images in one file.
struct Pages {
  Shape shape;
  /// The axes over which they run, the slowest first.
  std::vector<std::size_t> scan_shape;
  std::function<Page(std::size_t index)> page;
};

/// Gives a file's pages again, without the cost of reading it. It holds neither pixels nor the
/// file.
using Catalogue = std::function<Pages()>;

/// Another reader may know this variant of a format.
class ForeignVariant : public DamagedData {
 public:
  using DamagedData::DamagedData;
};

struct Format {
  std::string_view signature;
  std::string_view name;
  Pages (*read)(const SharedFile&);
};

/// Returns null if the file begins as none of the formats below does.
const Format* format_of(const File& file);

Pages read_cbf(const SharedFile& file);
Pages read_edf(const SharedFile& file);
Pages read_fit2d_mask(const SharedFile& file);
Pages read_npy(const SharedFile& file);
Pages read_tiff(const SharedFile& file);

// For the readers:

/// Refuses an image whose shape is not that of the `index` images before it.
void check_same_shape(std::size_t index, Shape shape, Shape earlier);

/// Collects images one by one, and refuses one of another shape.
class PageList {
 public:
  void add(Shape shape, Page page);
  [[nodiscard]] Pages finish() const;

 private:
  Shape shape_;
  std::vector<Page> pages_;
};

/// Refuses an image that the whole file could not hold, before a plan is built for its shape.
void check_room(const File& file, Shape shape, std::size_t least_bits_a_pixel);

/// Uncompressed pixels, row by row.
Page raw_page(const SharedFile& file, std::uint64_t offset, PixelType type, bool big_endian);

/// From the header that a Pilatus writes into its TIFF and CBF files.
ValueLimits limits_in_pilatus_header(std::string_view header, PixelType type);

/// Adds the times and angles of the binary header that a MarCCD keeps within its TIFF files.
void add_marccd_items(const File& file, HeaderItems& items);

/// A text header's items. Keys ignore case.
class HeaderFields {
 public:
  /// Adds each of `items` that holds `separator`.
  void add(const std::vector<std::string_view>& items, char separator);

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] const std::string& text(std::string_view key) const;
  [[nodiscard]] std::size_t count(std::string_view key) const;
  [[nodiscard]] HeaderItems items() const;

 private:
  std::map<std::string, std::string> fields_;
};

}  // namespace ringfold
