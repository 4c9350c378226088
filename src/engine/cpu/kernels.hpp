// The vector kernels, as a table for each instruction set.
//
// They work on strips: the consecutive pixels that fill a block of the usual size, as bit planes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "codec/bitshuffle.hpp"
#include "codec/lz4.hpp"
#include "engine/bin_statistics.hpp"
#include "engine/cpu/lanes.hpp"
#include "engine/cpu/stack_sums.hpp"
#include "engine/cpu/tile_layout.hpp"
#include "engine/cpu/tuning.hpp"
#include "engine/pixel_rule.hpp"
#include "platform/buffer.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold::cpu {

inline constexpr std::size_t kStripBytes = kUsualBlockBytes;

/// Where a lane's staged planes start. The extra cache line spreads the lanes over the cache's
/// sets.
inline constexpr std::size_t kStagedLaneBytes = kStripBytes + 64;

/// One strip of one frame, to be sorted into ordinary counts and exceptions.
struct StripInput {
  /// Room for all planes, which `stage_strip` may fill.
  std::uint8_t* planes;
  /// Those that are there. The others equal the last of these.
  std::size_t written_planes;
  std::size_t element_bytes;
  /// A plane of the pixels that matter.
  const std::uint8_t* unmasked;
  /// The values that are ordinary counts, as unsigned bits. They fit in kTilePlanes bits.
  ValueRange<std::uint32_t> ordinary;
};

struct StagedStrip {
  /// The planes from this one up are empty, and were not written.
  std::size_t planes;
  bool has_exceptions;
};

/// Sixteen counts of so many bits have a sum of so many, which float32 holds exactly.
inline constexpr std::size_t kMostAddedPlanes = 20;
inline constexpr std::size_t kSumPlanes = 24;

/// Σωx, Σω²x and Σω²x² are so many.
inline constexpr std::size_t kScatterSums = 3;

/// Among kept pixels, this stands for one that is invalid or apart.
inline constexpr std::uint16_t kUnkeptWord = 0xFFFF;
/// So many slots are read past a bin's last, to fetch their values early.
inline constexpr std::size_t kGatherPadding = 64;

/// One frame's pixels in one bin. All but the darks can be read for BinMajorPlan::kPadding more.
struct BinPixels {
  std::size_t count;
  /// NaN for the pixels that do not count, and in the padding.
  float* values;
  /// Null if the error model has none.
  float* variances;
  const float* weights;
  const float* normalizations;
  /// These two are null where the plan has none.
  const float* darks;
  const std::uint32_t* shares;
};

/// Consecutive plain pixels of a frame.
struct PixelStretch {
  const std::uint8_t* pixels;
  /// This is their place in the frame, a multiple of kWordPixels.
  std::size_t first;
  std::size_t count;
  const AnyPixelRule& rule;
  /// This is a bit plane of the frame's pixels that matter.
  const std::uint64_t* unmasked;
};

struct Kernels {
  std::int64_t target;

  lz4::PlaneDecoder decode_lz4;

  /// Writes the planes of the ordinary counts to `staged`, with 0 for all other pixels, and a plane
  /// of the unmasked pixels that are not ordinary to `exceptions`.
  StagedStrip (*stage_strip)(const StripInput& strip, std::uint8_t* staged,
                             std::uint8_t* exceptions);

  /// Appends the pixels that are not 0 in staged `planes`, unless they are more than `most`.
  bool (*list_counts)(ByteView planes, std::size_t plane_bytes, std::size_t first_pixel,
                      std::size_t most, std::vector<ApartPixel>& listed);

  /// Turns the first `planes` staged planes of all lanes into counts, as [pixel][lane].
  void (*transpose_strip)(const std::uint8_t* staged, std::size_t plane_bytes, std::size_t planes,
                          std::uint16_t* counts);

  /// Writes the `ordinary` counts and 0 for other pixels, up to a whole word. Marks those others
  /// that are not masked in a bit plane, and returns whether there are any.
  bool (*convert_counts)(const PixelStretch& stretch, ValueRange<std::uint32_t> ordinary,
                         std::uint16_t* counts, std::uint64_t* exceptions);

  /// Writes finite values, with 0 for invalid pixels, up to a whole word and one quad more. Lists
  /// the invalid pixels that are not masked, and returns the kSuspect bits.
  std::uint32_t (*convert_pixels)(const PixelStretch& stretch, float* values,
                                  std::vector<std::uint32_t>& invalid_pixels);

  /// Adds each pixel's value as float32 has it, or NaN if it is invalid.
  void (*add_valid)(ByteView pixels, const AnyPixelRule& rule, double* sums);
  /// Adds a strip to kSumPlanes planes, and marks its pixels that have all bits set in one more.
  /// Returns false, with nothing done, if any other has a bit from `count_planes` up, which is no
  /// higher than the strip's last plane. No carry goes past the first `sum_planes`.
  bool (*add_planes)(ByteView planes, std::size_t plane_bytes, std::size_t count_planes,
                     std::size_t sum_planes, std::uint8_t* sums);
  /// Leaves the sums at 0.
  void (*round_sums)(std::span<double> sums, float* values);

  /// Turns a staged row of each lane into [word][lane]. Its length is a multiple of kLanes.
  void (*transpose_rows)(const std::uint8_t* staged, std::size_t row_words, std::uint16_t* words);

  /// Adds Σ c·value to `signal` and, unless it is null, Σ c²·max(value − floor, 0) to `variance`.
  /// Both are [bin][lane].
  void (*accumulate_tile)(const Tile& tile, TileValues values, float variance_floor, double* signal,
                          double* variance);

  /// Adds to `sums`, which are [bin][kScatterSums][lane]. The tile's weights are ω, and the next
  /// two begin at its first pixel. `darks` may be null.
  void (*accumulate_scatter)(const Tile& tile, TileValues values, const float* normalizations,
                             const float* darks, double* sums);

  /// Sets all but `absent`, from a narrow tile.
  void (*total_lanes)(const std::uint16_t* counts, TileTotals& totals);

  /// Copies the tile's pixels that a bit plane marks, past the cache.
  void (*keep_pixels)(TileValues values, const std::uint64_t* plane, std::uint16_t* kept);
  /// Writes a row for each of a pixel's words, which holds that word of each slot.
  void (*gather_rows)(TileValues kept, std::span<const std::uint32_t> slots, std::size_t row_words,
                      std::uint16_t* rows);
  /// Writes NaN for kUnkeptWord, and up to kLanes values too many. `high` is null for counts.
  void (*widen_row)(const std::uint16_t* low, const std::uint16_t* high, std::span<float> raw);

  /// Sets the values and the Poisson variances, with their padding.
  void (*fill_bin)(const BinPixels& bin, const float* raw, float variance_floor);
  // These five serve reduce_bin. The spare arrays are as long as the bin's.
  Moments (*measure_bin)(const BinPixels& bin, ValueWindow window, double centre);
  bool (*holds_whole_counts)(const BinPixels& bin);
  std::uint64_t (*total_share)(const BinPixels& bin);
  RankedPixel (*first_reaching)(const BinPixels& bin, std::uint64_t share, std::uint64_t total,
                                float* spare_values, std::uint32_t* spare_shares);
  void (*keep_between)(const BinPixels& bin, SortKey first, SortKey last);

  [[nodiscard]] std::string_view name() const;
};

/// Those that this processor runs, the best first.
std::vector<const Kernels*> available_kernels();

/// By name, in any case, or the best for "auto".
const Kernels& choose_kernels(std::string_view name);

}  // namespace ringfold::cpu
