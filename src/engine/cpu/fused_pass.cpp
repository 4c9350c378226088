#include "engine/cpu/fused_pass.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

#include "codec/bit_planes.hpp"
#include "codec/byte_order.hpp"
#include "codec/damaged_data.hpp"
#include "codec/lz4.hpp"

namespace ringfold::cpu {
namespace {

/// The lowest stretch of values that are valid, plausible and fit in a tile.
template <class T>
ValueRange<std::uint32_t> ordinary_counts(const PixelRule<T>& rule) {
  std::int64_t low = std::max<std::int64_t>(rule.allowed.low, 0);
  std::int64_t high =
      std::min<std::int64_t>({rule.allowed.high, rule.plausible.high, (1 << kTilePlanes) - 1});
  if (rule.dummy.low <= rule.dummy.high && rule.dummy.high >= low) {
    if (rule.dummy.low <= low) {
      low = std::int64_t{rule.dummy.high} + 1;
    } else {
      high = std::min<std::int64_t>(high, rule.dummy.low - 1);
    }
  }
  if (low > high) return {1, 0};
  return {static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(high)};
}

}  // namespace

FusedPass::FusedPass(const Reduction& reduction, const FusedLayout& layout, const Kernels& kernels,
                     StackSums& stack, StageClock& clock)
    : reduction_(reduction),
      layout_(layout),
      kernels_(kernels),
      stack_(stack),
      clock_(clock),
      planes_(kStripBytes + lz4::kSlackBytes, 0),
      exceptions_(kStripBytes / 8),
      counts_(kTilePixels * kLanes, 0) {
  for (std::size_t i = 0; i < layout.patterns.size(); ++i) {
    const FusedPattern& pattern = layout.patterns[i];
    patterns_.emplace_back(reduction.patterns[i], pattern.tiles, pattern.constants);
  }
}

void FusedPass::run(Batch& batch, SumsBuffer& sums) {
  // The stack's sums mix the lanes, so with them a frame that proves damaged costs a second sweep.
  do {
    begin(batch);
    if (totals_.frames == 0) return;
    visit_pixel_type(batch.type, [&]<class T>(T) {
      if constexpr (std::is_integral_v<T> && sizeof(T) <= 4)
        sweep(make_pixel_rule<T>(reduction_.invalid_pixels.within(batch.limits)));
    });
  } while (reduction_.stack_stats && busy_lanes() < totals_.frames);
  collect(sums);
  if (reduction_.stack_stats) stack_.add(totals_);
  clock_.charge(Stage::integrating);
}

void FusedPass::begin(Batch& batch) {
  for (std::size_t i = 0; i < kLanes; ++i) {
    Lane& lane = lanes_[i];
    const bool is_chunk =
        i < batch.frames.size() && std::holds_alternative<BitshuffleChunk>(batch.frames[i].content);
    lane.frame = is_chunk ? &batch.frames[i] : nullptr;
    lane.staged_planes = 0;
    lane.invalid_pixels.clear();
    lane.suspects = 0;
    attempt(lane, [&] {
      lane.reader.open(std::get<BitshuffleChunk>(lane.frame->content).stored,
                       pixel_bytes(batch.type), reduction_.shape().pixels(), kernels_, clock_);
    });
  }
  totals_.frames = busy_lanes();
  if (totals_.frames == 0) return;
  staged_.assign(kLanes * kStagedLaneBytes, 0);
  for (LaneSums& pattern : patterns_) pattern.clear();
  if (reduction_.stack_stats) totals_.ordinary.resize(8 * layout_.unmasked.size());
  totals_.others.clear();
  clock_.charge(Stage::integrating);
}

std::size_t FusedPass::busy_lanes() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(lanes_, [](const Lane& lane) { return lane.frame != nullptr; }));
}

/// Runs `step` unless the lane is idle. Damage idles the lane, and leaves the others alone.
template <class Step>
void FusedPass::attempt(Lane& lane, Step step) {
  if (lane.frame == nullptr) return;
  try {
    step();
  } catch (const DamagedData& error) {
    lane.frame->mark_damaged(error.what());
    lane.frame = nullptr;
  }
}

template <class T>
void FusedPass::sweep(const PixelRule<T>& rule) {
  constexpr std::size_t kStripPixels = kStripBytes / sizeof(T);
  StripInput strip{planes_.data(), 0, sizeof(T), nullptr, ordinary_counts(rule)};

  const std::size_t pixels = reduction_.shape().pixels();
  for (std::size_t tile = 0, first_pixel = 0; first_pixel < pixels; ++tile) {
    LaneTotals* totals = reduction_.stack_stats ? &totals_.ordinary[first_pixel] : nullptr;
    if (totals != nullptr) std::fill_n(totals, kTilePixels, LaneTotals{});
    for (std::size_t start = 0; start < kTilePixels && first_pixel < pixels;
         start += kStripPixels, first_pixel += kStripPixels) {
      strip.unmasked = layout_.unmasked.data() + first_pixel / 8;
      std::size_t planes = 0;
      for (std::size_t i = 0; i < kLanes; ++i) {
        attempt(lanes_[i], [&] {
          stage(i, strip, first_pixel, rule);
          planes = std::max(planes, lanes_[i].staged_planes);
        });
      }
      kernels_.transpose_strip(staged_.data(), kStripPixels / 8, planes,
                               counts_.data() + start * kLanes);
    }
    clock_.charge(Stage::decoding);
    for (LaneSums& pattern : patterns_) pattern.add_tile(kernels_, tile, counts_.data());
    if (totals != nullptr) kernels_.total_lanes(counts_.data(), totals);
    clock_.charge(Stage::integrating);
  }
}

template <class T>
void FusedPass::stage(std::size_t lane, StripInput& strip, std::size_t first_pixel,
                      const PixelRule<T>& rule) {
  constexpr std::size_t kPlaneBytes = kStripBytes / sizeof(T) / 8;
  Lane& state = lanes_[lane];
  strip.written_planes = state.reader.read_strip(planes_.data()) / kPlaneBytes;
  std::uint8_t* staged = staged_.data() + lane * kStagedLaneBytes;
  const StagedStrip result = kernels_.stage_strip(strip, staged, exceptions_.data());
  if (result.planes < state.staged_planes) {
    std::memset(staged + result.planes * kPlaneBytes, 0,
                (state.staged_planes - result.planes) * kPlaneBytes);
  }
  state.staged_planes = result.planes;
  if (result.has_exceptions) add_exceptions(lane, first_pixel, rule);
}

/// The tile holds 0 for these pixels, so each is accounted for here, in float64.
template <class T>
void FusedPass::add_exceptions(std::size_t lane, std::size_t first_pixel,
                               const PixelRule<T>& rule) {
  constexpr std::size_t kPlaneBytes = kStripBytes / sizeof(T) / 8;
  for (std::size_t word = 0; word < kPlaneBytes; word += sizeof(std::uint64_t)) {
    auto marked = load_little_endian<std::uint64_t>(exceptions_.data() + word);
    std::array<std::uint64_t, sizeof(T)> bytes{};
    for (std::size_t gathered_column = kPlaneBytes; marked != 0; marked &= marked - 1) {
      const std::size_t index = 8 * word + static_cast<std::size_t>(std::countr_zero(marked));
      if (index / 8 != gathered_column) {
        gathered_column = index / 8;
        for (std::size_t b = 0; b < sizeof(T); ++b) {
          bytes[b] = gather_element_bytes(planes_.data(), kPlaneBytes, gathered_column, b);
        }
      }
      std::uint64_t bits = 0;
      for (std::size_t b = 0; b < sizeof(T); ++b)
        bits |= (bytes[b] >> (8 * (index % 8)) & 0xFF) << (8 * b);
      const auto value = static_cast<T>(bits);
      const std::size_t pixel = first_pixel + index;
      if (reduction_.stack_stats) ++totals_.ordinary[pixel].exceptions;
      if (!rule.valid(value)) {
        lanes_[lane].invalid_pixels.push_back(static_cast<std::uint32_t>(pixel));
      } else if (add_count(lane, pixel, value)) {
        lanes_[lane].suspects |= rule.suspicion(value);
      }
    }
  }
}

bool FusedPass::add_count(std::size_t lane, std::size_t pixel, double count) {
  if (reduction_.stack_stats) totals_.others.emplace_back(pixel, count);
  bool binned = false;
  for (LaneSums& pattern : patterns_) binned |= pattern.add_count(lane, pixel, count);
  return binned;
}

void FusedPass::collect(SumsBuffer& sums) {
  for (std::size_t pattern = 0; pattern < patterns_.size(); ++pattern) {
    std::array<BinSums<float>, kLanes> targets;
    for (std::size_t i = 0; i < kLanes; ++i) {
      if (lanes_[i].frame != nullptr) targets[i] = sums.of(i, pattern);
    }
    patterns_[pattern].collect(targets);
    for (std::size_t i = 0; i < kLanes; ++i) {
      if (lanes_[i].frame == nullptr) continue;
      patterns_[pattern].leave_out(i, lanes_[i].invalid_pixels, targets[i]);
      sums.suspects_of(i) = lanes_[i].suspects;
    }
  }
}

}  // namespace ringfold::cpu
