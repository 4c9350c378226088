#include "engine/opencl/programs.hpp"

#include <algorithm>
#include <bit>

#include "codec/lz4.hpp"
#include "engine/gpu/backend.hpp"
#include "engine/opencl/kernel_sources.hpp"
#include "engine/opencl/tuning.hpp"
#include "engine/pixel_rule.hpp"
#include "engine/sum_kinds.hpp"
#include "platform/fail.hpp"

namespace ringfold::opencl {
namespace {

static_assert(sizeof(gpu::ChunkTask) == 24 && sizeof(gpu::Bundle) == 8 &&
              sizeof(gpu::FrameFlags) == 8 && gpu::kUploadAlignment == 16);
// A step of a run is one float8.
static_assert(gpu::kGroupFrames == 8);

std::string define(std::string_view name, std::size_t value) {
  return fmt::format("#define {} {}u\n", name, value);
}

/// Each frame's values, the normalization and the dark.
constexpr std::size_t tile_bytes(std::size_t frames) {
  return (frames + 2) * kTilePlaces * sizeof(float);
}

static_assert(kBlockBufferBytes <= tile_bytes(1));

std::size_t frames_that_fit(std::size_t local_bytes) {
  for (std::size_t frames = gpu::kGroupFrames; frames > 0; frames /= 2) {
    if (tile_bytes(frames) <= local_bytes) return frames;
  }
  fail("it has {} KiB of local memory, and {} are needed",
       (local_bytes + kReservedLocalBytes) >> 10,
       divide_up(tile_bytes(1) + kReservedLocalBytes, 1 << 10));
}

}  // namespace

Programs::Programs(Context& context, bool float64)
    : context_(context),
      float64_(float64),
      lanes_(std::bit_floor(std::clamp<std::size_t>(context.limits().group_items, 1, kLanes))),
      group_frames_(frames_that_fit(context.limits().local_bytes)) {}

cl_program Programs::decoding(bool on_chip) const {
  return build(define("ON_CHIP", on_chip ? 1 : 0) + define("LANES", lanes_) +
                   define("USUAL_BLOCK_BYTES", kUsualBlockBytes) +
                   define("BLOCK_BUFFER_BYTES", kBlockBufferBytes) +
                   define("BLOCK_LENGTH_BYTES", kBlockLengthBytes) +
                   define("LZ4_LONG_LENGTH", lz4::kLongLength) +
                   define("LZ4_SHORTEST_MATCH", lz4::kShortestMatch) +
                   define("LZ4_LAST_MATCH_START", lz4::kLastMatchStart) +
                   define("LZ4_LAST_LITERALS", lz4::kLastLiterals),
               {sources::decode});
}

cl_program Programs::tile_sums() const {
  return build(summing_definitions() + define("FLOAT64", float64_ ? 1 : 0) +
                   define("TILE_SIDE", gpu::kTileSide) +
                   define("TILE_ROW_PIXELS", gpu::kTileRowPixels) +
                   define("TILE_PLACES", kTilePlaces) + define("BUNDLE_RUNS", gpu::kBundleRuns) +
                   define("NO_SLOT", gpu::kNoSlot),
               {sources::pixels, sources::wide, sources::accumulate});
}

cl_program Programs::bin_statistics(std::size_t lanes) const {
  // Devices without float64 seldom divide exactly, so that path never relies on it.
  const bool exact = float64_ && context_.limits().divides_exactly;
  return build(
      summing_definitions() + define("FLOAT64", float64_ ? 1 : 0) + define("LANES", lanes) +
          define("EXACT_DIVISION", exact ? 1 : 0),
      {sources::pixels, sources::wide, sources::bin_values, sources::quantiles, sources::moments},
      exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

cl_program Programs::stack_sums() const {
  return build(summing_definitions(), {sources::pixels, sources::stack_sums});
}

std::string Programs::summing_definitions() const {
  return define("GROUP_FRAMES", group_frames_) + define("SUSPECT_NEGATIVE", kSuspectNegative) +
         define("SUSPECT_MAXIMUM", kSuspectMaximum) + define("SIGNAL", kSignal) +
         define("NORMALIZATION", kNormalization) + define("VARIANCE", kVariance) +
         define("COUNT", kCount) + define("NORMALIZATION2", kNormalization2) +
         define("SUM_KINDS", kSumKinds) + define("ALL_SUM_KINDS", kAllSumKinds);
}

cl_program Programs::build(const std::string& definitions,
                           std::initializer_list<std::string_view> files,
                           std::string_view options) const {
  std::string source = definitions;
  source += sources::records;
  for (const std::string_view file : files) source += file;
  // Some drivers print their warnings on the user's terminal.
  return context_.program(source, fmt::format("-cl-std=CL1.2 -w{}", options));
}

}  // namespace ringfold::opencl
