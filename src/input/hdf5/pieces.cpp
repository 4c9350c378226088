#include "input/hdf5/pieces.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "codec/byte_order.hpp"
#include "codec/damaged_data.hpp"
#include "input/chunk_streams.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

PixelType common_type(const Pieces& pieces) {
  const PixelType type = pieces.front().chunk->encoding->type;
  for (const Piece& piece : pieces) {
    const PixelType other = piece.chunk->encoding->type;
    if (other != type) fail("its parts differ in type: {} and {}", name_of(type), name_of(other));
  }
  return type;
}

/// Whether the frame is exactly one chunk.
bool is_whole_chunk(const Pieces& pieces, Shape shape) {
  const Piece& piece = pieces.front();
  return pieces.size() == 1 && piece.target.shape == shape && !piece.chunk->shared &&
         piece.chunk->decoded_bytes == shape.pixels() * pixel_bytes(piece.chunk->encoding->type);
}

/// Whether that chunk's filters, all of them, give the pixels as this machine has them.
bool is_ordinary_chunk(const Pieces& pieces, Shape shape) {
  const Chunk& chunk = *pieces.front().chunk;
  return is_whole_chunk(pieces, shape) && !chunk.read_by_library && chunk.skipped_filters == 0 &&
         !chunk.encoding->big_endian;
}

Route route_of(const Pieces& pieces, Shape shape) {
  const auto needs_library = [](const Piece& piece) {
    return piece.chunk->read_by_library != nullptr;
  };
  if (std::ranges::any_of(pieces, needs_library)) return Route::library;
  const Encoding& encoding = *pieces.front().chunk->encoding;
  const bool direct =
      is_ordinary_chunk(pieces, shape) && pixel_bytes(encoding.type) <= 4 &&
      codec_of_bitshuffle(encoding.filters, pixel_bytes(encoding.type)) == BlockCodec::lz4;
  return direct ? Route::direct : Route::workers;
}

bool is_shuffled_first(const Encoding& encoding) {
  return !encoding.filters.empty() && encoding.filters.front().id == Filter::kShuffle &&
         encoding.filters.front().parameter(0) == pixel_bytes(encoding.type);
}

void decode(const Chunk& chunk, ByteSpan decoded, bool keeps_first_filter = false) {
  const Encoding& encoding = *chunk.encoding;
  if (encoding.filters.empty() && chunk.stored.size == decoded.size()) {
    chunk.stored.read(0, decoded);
  } else {
    thread_local Bytes stored;
    stored.resize(chunk.stored.size);
    chunk.stored.read(0, stored);
    undo_filters(encoding.filters, chunk.skipped_filters | (keeps_first_filter ? 1U : 0U), stored,
                 decoded);
  }
  if (encoding.big_endian) swap_byte_order(decoded, pixel_bytes(encoding.type));
}

/// Valid until this thread's next call.
ByteView decoded_bytes_of(Chunk& chunk) {
  if (!chunk.stored.file) return chunk.decoded;
  if (!chunk.shared) {
    thread_local Bytes decoded;
    decoded.resize(chunk.decoded_bytes);
    decode(chunk, decoded);
    return decoded;
  }
  std::call_once(chunk.decoding, [&] {
    try {
      chunk.decoded.resize(chunk.decoded_bytes);
      decode(chunk, chunk.decoded);
    } catch (const DamagedData& error) {
      chunk.damage = error.what();
    }
  });
  if (chunk.damage) throw DamagedData(*chunk.damage);
  return chunk.decoded;
}

void assemble(const Pieces& pieces, Shape shape, ByteSpan pixels) {
  if (is_whole_chunk(pieces, shape) && pieces.front().chunk->stored.file) {
    decode(*pieces.front().chunk, pixels);
    return;
  }
  if (covered_pixels(targets_of(pieces)) < shape.pixels()) std::ranges::fill(pixels, 0);
  const std::size_t element_bytes = pixels.size() / shape.pixels();
  ByteView decoded;
  const StoredBytes* latest = nullptr;
  for (const Piece& piece : pieces) {
    // A mapping with gaps cuts one chunk into many pieces.
    const StoredBytes& stored = piece.chunk->stored;
    if (latest == nullptr || !stored.file || stored != *latest)
      decoded = decoded_bytes_of(*piece.chunk);
    latest = &stored;
    const Rect& target = piece.target;
    for (std::size_t row = 0; row < target.shape.rows; ++row) {
      std::memcpy(&pixels[((target.corner.row + row) * shape.columns + target.corner.column) *
                          element_bytes],
                  &decoded[(piece.first_element + row * piece.row_elements) * element_bytes],
                  target.shape.columns * element_bytes);
    }
  }
}

}  // namespace

Rect intersect(const Rect& first, const Rect& second) {
  const Point corner{std::max(first.corner.row, second.corner.row),
                     std::max(first.corner.column, second.corner.column)};
  const std::size_t end_row = std::min(first.end_row(), second.end_row());
  const std::size_t end_column = std::min(first.end_column(), second.end_column());
  if (end_row <= corner.row || end_column <= corner.column) return {};
  return {corner, {end_row - corner.row, end_column - corner.column}};
}

std::size_t covered_pixels(const std::vector<Rect>& rects) {
  if (rects.size() == 1) return rects.front().shape.pixels();
  // Between two rows at which a rectangle starts or ends, the same columns are covered.
  std::set<std::size_t> edges;
  for (const Rect& rect : rects) edges.insert({rect.corner.row, rect.end_row()});
  std::vector<Rect> by_column = rects;
  std::ranges::sort(by_column, {}, [](const Rect& rect) { return rect.corner.column; });
  std::size_t total = 0;
  std::size_t top = 0;
  for (const std::size_t bottom : edges) {
    std::size_t reached = 0;
    for (const Rect& rect : by_column) {
      if (rect.corner.row > top || rect.end_row() < bottom || rect.end_column() <= reached)
        continue;
      total += (bottom - top) * (rect.end_column() - std::max(reached, rect.corner.column));
      reached = rect.end_column();
    }
    top = bottom;
  }
  return total;
}

std::vector<Rect> targets_of(const Pieces& pieces) {
  std::vector<Rect> targets;
  targets.reserve(pieces.size());
  for (const Piece& piece : pieces) targets.push_back(piece.target);
  return targets;
}

FrameSurvey survey_pieces(const Pieces& pieces, Shape shape) {
  return {std::nullopt, common_type(pieces), route_of(pieces, shape),
          describe(pieces.front().chunk->encoding->filters),
          pieces.front().chunk->encoding->filling};
}

Frame frame_from_pieces(Pieces pieces, Shape shape) {
  Frame frame;
  frame.type = common_type(pieces);
  frame.filling = pieces.front().chunk->encoding->filling;
  for (const Piece& piece : pieces) {
    const std::shared_ptr<const File>& file = piece.chunk->stored.file;
    if (file && std::ranges::find(frame.files, file.get()) == frame.files.end())
      frame.files.push_back(file.get());
  }
  if (route_of(pieces, shape) == Route::direct) {
    frame.content = BitshuffleChunk{pieces.front().chunk->stored};
    return frame;
  }
  PixelLoader loader;
  if (is_ordinary_chunk(pieces, shape)) {
    const Chunk& chunk = *pieces.front().chunk;
    loader.open = stream_of_chunk(chunk.stored, chunk.encoding->filters, pixel_bytes(frame.type),
                                  chunk.decoded_bytes);
    if (is_shuffled_first(*chunk.encoding) && chunk.stored.file) {
      loader.load_shuffled = [own = pieces.front().chunk](ByteSpan planes) {
        decode(*own, planes, true);
      };
    }
  }
  for (const Piece& piece : pieces) {
    Chunk& chunk = *piece.chunk;
    if (!chunk.read_by_library) continue;
    chunk.decoded.resize(chunk.decoded_bytes);
    // The function holds HDF5 objects, which must not end their life on a worker.
    std::exchange(chunk.read_by_library, nullptr)(chunk.decoded);
    loader.held_bytes += chunk.decoded_bytes;
  }
  loader.load = [pieces = std::move(pieces), shape](ByteSpan pixels) {
    assemble(pieces, shape, pixels);
  };
  frame.content = std::move(loader);
  return frame;
}

}  // namespace ringfold
