// The HDF5 filter pipelines that workers decode without the HDF5 library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codec/bitshuffle.hpp"
#include "platform/buffer.hpp"

namespace ringfold {

struct Filter {
  static constexpr int kDeflate = 1;
  static constexpr int kShuffle = 2;
  static constexpr int kFletcher32 = 3;
  static constexpr int kLzf = 32000;
  static constexpr int kBlosc = 32001;
  static constexpr int kLz4 = 32004;
  static constexpr int kBitshuffle = 32008;
  static constexpr int kZstd = 32015;
  static constexpr int kBlosc2 = 32026;

  int id = 0;
  /// HDF5's cd_values.
  std::vector<unsigned> parameters;

  [[nodiscard]] std::size_t parameter(std::size_t slot) const {
    return slot < parameters.size() ? parameters[slot] : 0;
  }
};

/// In the order in which the writer applied them.
using Filters = std::vector<Filter>;

/// For example "shuffle + deflate", or "none".
std::string describe(const Filters& filters);

bool can_decode(const Filters& filters);

/// Returns none unless `filters` is bitshuffle over elements of this size, and nothing else.
BlockCodec codec_of_bitshuffle(const Filters& filters, std::size_t element_bytes);

/// The size of what undoing `filter` gives, as far as `stored` tells: deflate does not.
std::size_t decoded_size(const Filter& filter, ByteView stored);

/// Undoes one filter. Throws DamagedData unless that gives exactly `decoded.size()` bytes.
void undo_filter(const Filter& filter, ByteView stored, ByteSpan decoded);

/// Undoes them all, but for filter k where bit k of `skipped` is set.
void undo_filters(const Filters& filters, std::uint32_t skipped, ByteView stored, ByteSpan decoded);

}  // namespace ringfold
