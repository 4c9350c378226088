// A frame of an HDF5 dataset, resolved into rectangles of chunks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "codec/filters.hpp"
#include "input/stack.hpp"

namespace ringfold {

struct Point {
  std::size_t row = 0;
  std::size_t column = 0;
};

struct Rect {
  Point corner;
  Shape shape;

  [[nodiscard]] std::size_t end_row() const { return corner.row + shape.rows; }
  [[nodiscard]] std::size_t end_column() const { return corner.column + shape.columns; }
  /// Where it lands if `from` is moved to `to`.
  [[nodiscard]] Rect moved(Point from, Point to) const {
    return {{corner.row - from.row + to.row, corner.column - from.column + to.column}, shape};
  }
};

/// Has no pixels if they do not meet.
Rect intersect(const Rect& first, const Rect& second);

/// How many pixels lie in at least one of them.
std::size_t covered_pixels(const std::vector<Rect>& rects);

/// How a dataset stores its pixels.
struct Encoding {
  PixelType type = PixelType::uint8;
  bool big_endian = false;
  Filters filters;
  std::optional<Filling> filling{};
};

/// Bytes that are decoded as a whole.
struct Chunk {
  std::shared_ptr<const Encoding> encoding;
  std::size_t decoded_bytes = 0;
  StoredBytes stored;
  std::uint32_t skipped_filters = 0;
  /// Set instead of `stored` where only the HDF5 library can read the pixels.
  std::function<void(ByteSpan)> read_by_library;
  /// Whether other frames lie in it too. The first worker that needs it then decodes it for all.
  bool shared = false;

  std::once_flag decoding;
  Bytes decoded;
  std::optional<std::string> damage;
};

struct Piece {
  std::shared_ptr<Chunk> chunk;
  /// Where the piece starts in the decoded chunk, and how far apart its rows are there.
  std::size_t first_element;
  std::size_t row_elements;
  /// Where it goes in the frame.
  Rect target;
};

using Pieces = std::vector<Piece>;

std::vector<Rect> targets_of(const Pieces& pieces);

/// Both throw Error if the pieces differ in type.
FrameSurvey survey_pieces(const Pieces& pieces, Shape shape);
/// Carries out the library's reads, so call it from the HDF5 thread. Uncovered pixels become 0.
Frame frame_from_pieces(Pieces pieces, Shape shape);

}  // namespace ringfold
