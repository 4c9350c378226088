#include "engine/cpu/general_pass.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "platform/parallel.hpp"

namespace ringfold::cpu {
namespace {

/// The compiler's own vector type is one register on every processor's baseline, and wider ones
/// gain nothing, since the weights come from memory.
using Quad = float __attribute__((vector_size(kQuadPixels * sizeof(float))));

struct RunTotals {
  double signal;
  double variance;
};

Quad load_quad(const float* values) {
  Quad quad;
  std::memcpy(&quad, values, sizeof quad);
  return quad;
}

double total_of(Quad first, Quad second) {
  const Quad both = first + second;
  return (both[0] + both[2]) + (both[1] + both[3]);
}

template <bool WithVariance>
void sum_runs(const Tile& tile, const float* values, float variance_floor, RunTotals* totals) {
  // The processor's own prefetching stops at each page.
  constexpr std::size_t kLookAheadWeights = 512;
  const Quad floor = Quad{} + variance_floor;
  const std::uint16_t* pixel = tile.places.data();
  const float* weights = tile.weights.data();
  const float* const last_weights = weights + tile.weights.size();
  for (const Run run : tile.runs) {
    RunTotals total{};
    for (std::size_t left = run.steps; left > 0;) {
      const std::size_t pairs = std::min(left, kLongestRun / 2);
      left -= pairs;
      Quad signal[2] = {};
      Quad variance[2] = {};
      for (const std::uint16_t* end = pixel + 2 * pairs; pixel != end;) {
        __builtin_prefetch(weights + std::min(kLookAheadWeights,
                                              static_cast<std::size_t>(last_weights - weights)));
        for (std::size_t half = 0; half < 2; ++half, ++pixel, weights += kQuadPixels) {
          const Quad c = load_quad(weights);
          const Quad counts = load_quad(values + *pixel);
          signal[half] += c * counts;
          if constexpr (WithVariance)
            variance[half] += c * c * ((counts > floor ? counts : floor) - floor);
        }
      }
      total.signal += total_of(signal[0], signal[1]);
      if constexpr (WithVariance) total.variance += total_of(variance[0], variance[1]);
    }
    *totals++ = total;
  }
}

/// What the tiles of one frame have given.
struct FrameParts {
  Buffer<RunTotals> runs;
  /// For each tile.
  std::vector<std::vector<std::uint32_t>> invalid_pixels;
};

}  // namespace

GeneralPass::GeneralPass(const Pattern& pattern, const Kernels& kernels, std::size_t threads)
    : pattern_(pattern),
      kernels_(kernels),
      layout_(make_quad_layout(*pattern.plan, threads)),
      constants_(pattern, threads) {}

std::uint32_t GeneralPass::run(std::span<const DecodedFrame> frames, PixelType type,
                               const InvalidPixels& invalid, std::size_t threads) const {
  const auto& [plan, statistic] = pattern_;
  std::vector<FrameParts> parts(frames.size());
  for (FrameParts& own : parts) {
    own.runs.resize(layout_.first_run.back());
    own.invalid_pixels.resize(layout_.tiles.size());
  }

  std::atomic<std::uint32_t> suspects = 0;
  const AnyPixelRule rule = make_any_pixel_rule(type, invalid);
  parallel_for(layout_.tiles.size(), threads, [&](std::size_t tile) {
    alignas(64) float values[kQuadTilePixels + kQuadPixels];
    const std::size_t first = tile * kQuadTilePixels;
    const std::size_t end = std::min(first + kQuadTilePixels, pattern_.plan->shape.pixels());
    for (std::size_t i = 0; i < frames.size() && !layout_.tiles[tile].runs.empty(); ++i) {
      suspects |= kernels_.convert_pixels({frames[i].pixels + first * pixel_bytes(type), first,
                                           end - first, rule, layout_.unmasked.data()},
                                          values, parts[i].invalid_pixels[tile]);
      (pattern_.statistic.has_errors() ? sum_runs<true>
                                       : sum_runs<false>)(layout_.tiles[tile], values,
                                                          pattern_.statistic.variance_floor(),
                                                          &parts[i].runs[layout_.first_run[tile]]);
    }
  });

  // [bin][signal, variance]
  Buffer<double> totals;
  LostTerms lost;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    totals.assign(2 * plan->bins, 0);
    std::vector<std::uint32_t> invalid_pixels;
    const RunTotals* part = parts[i].runs.data();
    for (std::size_t tile = 0; tile < layout_.tiles.size(); ++tile) {
      for (const Run run : layout_.tiles[tile].runs) {
        totals[2 * run.bin] += part->signal;
        totals[2 * run.bin + 1] += part++->variance;
      }
      std::ranges::copy(parts[i].invalid_pixels[tile], std::back_inserter(invalid_pixels));
    }
    const CountedSums counted{totals.data(), statistic.has_errors() ? &totals[1] : nullptr, 2};
    constants_.complete(counted, 0, plan->bins, frames[i].sums);
    constants_.leave_out(invalid_pixels, counted, frames[i].sums, lost);
  }
  return suspects;
}

}  // namespace ringfold::cpu
