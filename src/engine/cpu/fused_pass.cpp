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

FusedPass::FusedPass(const Reduction& reduction, const TileLayout& tiles,
                     const BinConstants& constants, const Kernels& kernels, StageClock& clock)
    : reduction_(reduction),
      plan_(*reduction.plan),
      tiles_(tiles),
      constants_(constants),
      kernels_(kernels),
      clock_(clock),
      planes_(kStripBytes + lz4::kSlackBytes, 0),
      exceptions_(kStripBytes / 8),
      counts_(kTilePixels * kLanes) {}

void FusedPass::run(Batch& batch, SumsBuffer& sums) {
  const auto is_chunk = [](const Frame& frame) {
    return std::holds_alternative<BitshuffleChunk>(frame.content);
  };
  if (std::ranges::none_of(batch.frames, is_chunk)) return;

  staged_.assign(kLanes * kStagedLaneBytes, 0);
  signal_.assign(plan_.bins * kLanes, 0.0);
  variance_.assign(reduction_.needs_variance() ? plan_.bins * kLanes : 0, 0.0);
  for (std::size_t i = 0; i < kLanes; ++i) {
    Lane& lane = lanes_[i];
    lane.frame = i < batch.frames.size() && is_chunk(batch.frames[i]) ? &batch.frames[i] : nullptr;
    lane.staged_planes = 0;
    lane.lost.clear();
    lane.suspects = 0;
    attempt(lane, [&] {
      lane.reader.open(std::get<BitshuffleChunk>(lane.frame->content).stored,
                       pixel_bytes(batch.type), plan_.shape.pixels(), kernels_, clock_);
    });
  }

  visit_pixel_type(batch.type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) sweep<T>();
  });

  for (std::size_t i = 0; i < kLanes; ++i) {
    if (lanes_[i].frame == nullptr) continue;
    collect(i, sums.of(i));
    sums.suspects_of(i) = lanes_[i].suspects;
  }
  clock_.charge(Stage::integrating);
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
void FusedPass::sweep() {
  constexpr std::size_t kStripPixels = kStripBytes / sizeof(T);
  const PixelRule<T> rule = make_pixel_rule<T>(reduction_.invalid_pixels);
  StripInput strip{planes_.data(), sizeof(T), nullptr, ordinary_counts(rule)};

  std::size_t first_pixel = 0;
  for (const Tile& tile : tiles_) {
    for (std::size_t start = 0; start < kTilePixels && first_pixel < plan_.shape.pixels();
         start += kStripPixels, first_pixel += kStripPixels) {
      strip.unmasked = tile.unmasked.data() + start / 8;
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
    kernels_.accumulate_tile(tile, counts_.data(), signal_.data(),
                             variance_.empty() ? nullptr : variance_.data());
    clock_.charge(Stage::integrating);
  }
}

template <class T>
void FusedPass::stage(std::size_t lane, const StripInput& strip, std::size_t first_pixel,
                      const PixelRule<T>& rule) {
  constexpr std::size_t kPlaneBytes = kStripBytes / sizeof(T) / 8;
  Lane& state = lanes_[lane];
  state.reader.read_strip(planes_.data());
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
      if (rule.valid(value)) {
        lanes_[lane].suspects |= rule.suspicion(value);
        add_count(lane, first_pixel + index, value);
      } else {
        drop_pixel(lanes_[lane], first_pixel + index);
      }
    }
  }
}

void FusedPass::add_count(std::size_t lane, std::size_t pixel, double count) {
  for (const PlanEntry entry : plan_.entries_of(pixel)) {
    const double weight = entry.weight;
    const std::size_t slot = entry.bin * kLanes + lane;
    signal_[slot] += weight * count;
    if (!variance_.empty()) variance_[slot] += weight * weight * std::max(count - 1, 0.0);
  }
}

void FusedPass::drop_pixel(Lane& lane, std::size_t pixel) {
  lane.lost.resize(plan_.bins);
  constants_.add_pixel(pixel, lane.lost);
}

void FusedPass::collect(std::size_t lane, const BinSums<double>& sums) const {
  const std::vector<ConstantTerms>& lost_by_bin = lanes_[lane].lost;
  for (std::size_t bin = 0; bin < plan_.bins; ++bin) {
    const ConstantTerms lost = lost_by_bin.empty() ? ConstantTerms{} : lost_by_bin[bin];
    const std::size_t slot = bin * kLanes + lane;
    sums.signal[bin] = signal_[slot] + constants_.remaining(bin, kSignal, lost);
    sums.normalization[bin] = constants_.remaining(bin, kNormalization, lost);
    if (!variance_.empty())
      sums.variance[bin] = variance_[slot] + constants_.remaining(bin, kVariance, lost);
  }
}

}  // namespace ringfold::cpu
