// The vector kernels, as a table for each instruction set.
//
// They work on strips: the consecutive pixels that fill a block of the usual size, as bit planes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "codec/bitshuffle.hpp"
#include "codec/lz4.hpp"
#include "engine/bin_statistics.hpp"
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
  /// Room for all planes, which `stage_strip` fills if there are exceptions.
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

/// One frame's pixels in one bin. Each array can be read for BinMajorPlan::kPadding more.
struct BinPixels {
  std::size_t count;
  /// NaN for the pixels that do not count, and in the padding.
  const float* values;
  /// Null if the error model has none.
  const float* variances;
  const float* weights;
  const float* normalizations;
};

/// Consecutive pixels of a decoded frame, from a multiple of kWordPixels on.
struct PixelStretch {
  const std::uint8_t* frame;
  PixelType type;
  std::size_t first;
  std::size_t end;
  /// The PixelRule for that type.
  const void* rule;
  /// QuadLayout::unmasked.
  const std::uint64_t* unmasked;
};

struct Kernels {
  std::int64_t target;

  lz4::PlaneDecoder decode_lz4;

  /// Writes the planes of the ordinary counts to `staged`, with 0 for all other pixels, and a plane
  /// of the unmasked pixels that are not ordinary to `exceptions`.
  StagedStrip (*stage_strip)(const StripInput& strip, std::uint8_t* staged,
                             std::uint8_t* exceptions);

  /// Turns the first `planes` staged planes of all lanes into counts, as [pixel][lane].
  void (*transpose_strip)(const std::uint8_t* staged, std::size_t plane_bytes, std::size_t planes,
                          std::uint16_t* counts);

  /// Adds Σ c·count to `signal` and, unless it is null, Σ c²·max(count − floor, 0) to `variance`.
  /// Both are [bin][lane], and the floor is 0 or 1.
  void (*accumulate_tile)(const Tile& tile, const std::uint16_t* counts, float variance_floor,
                          double* signal, double* variance);

  /// Sets all but the exceptions, for each pixel of a tile.
  void (*total_lanes)(const std::uint16_t* counts, LaneTotals* totals);

  Moments (*measure_bin)(const BinPixels& bin, ValueWindow window, double centre);

  /// Writes finite values, with 0 for invalid pixels, up to a whole word and one quad more. Lists
  /// the invalid pixels that are not masked, and returns the kSuspect bits.
  std::uint32_t (*convert_pixels)(const PixelStretch& stretch, float* values,
                                  std::vector<std::uint32_t>& invalid_pixels);

  [[nodiscard]] std::string_view name() const;
};

/// Those that this processor runs, the best first.
std::vector<const Kernels*> available_kernels();

/// By name, in any case, or the best for "auto".
const Kernels& choose_kernels(std::string_view name);

}  // namespace ringfold::cpu
