#include "engine/cpu/general_pass.hpp"

#include <algorithm>
#include <array>

#include "engine/cpu/tuning.hpp"

namespace ringfold::cpu {
namespace {

/// A pixel's signal, normalization and variance, or their sums. The compiler's own vector type
/// keeps them in one register on every processor's baseline.
using Terms = float __attribute__((vector_size(16)));
using Totals = std::array<double, kSumKinds>;

template <class T>
std::uint32_t prepare_terms(const Pattern& pattern, const T* pixels, std::size_t first,
                            const PixelRule<T> rule, Terms* terms) {
  const Plan& plan = *pattern.plan;
  const float floor = pattern.statistic.variance_floor();
  std::uint32_t suspects = 0;
  const std::size_t end = std::min(first + kTilePixels, plan.shape.pixels());
  for (std::size_t pixel = first; pixel < end; ++pixel, ++terms) {
    const float normalization = plan.normalization[pixel];
    if (normalization == 0 || !rule.valid(pixels[pixel])) {
      *terms = Terms{};
      continue;
    }
    const auto value = static_cast<float>(pixels[pixel]);
    *terms = Terms{value - plan.dark_of(pixel), normalization, std::max(value, floor), 0};
    suspects |= rule.suspicion(pixels[pixel]);
  }
  return suspects;
}

void add_runs(const Tile& tile, const Terms* terms, std::span<Totals> totals) {
  const auto weighted = [&](std::size_t entry) {
    const float c = tile.weights[entry];
    return terms[tile.pixels[entry]] * Terms{c, c, c * c, 0};
  };
  std::size_t entry = 0;
  for (const Run run : tile.runs) {
    Terms total{};
    for (std::uint32_t pair = 0; pair < run.pairs; ++pair, entry += 2) {
      total += weighted(entry) + weighted(entry + 1);
    }
    for (std::size_t kind = 0; kind < kSumKinds; ++kind) totals[run.bin][kind] += total[kind];
  }
}

}  // namespace

std::uint32_t sum_decoded_frame(const Pattern& pattern, const TileLayout& tiles,
                                const InvalidPixels& invalid, PixelType type, ByteView pixels,
                                const BinSums<float>& sums) {
  Buffer<Terms> terms(kTilePixels);
  std::vector<Totals> totals(pattern.plan->bins);
  std::uint32_t suspects = 0;
  visit_pixel_type(type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>(invalid);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      suspects |= prepare_terms(pattern, reinterpret_cast<const T*>(pixels.data()), i * kTilePixels,
                                rule, terms.data());
      add_runs(tiles[i], terms.data(), totals);
    }
  });
  for (std::size_t bin = 0; bin < totals.size(); ++bin) {
    sums.signal[bin] = static_cast<float>(totals[bin][kSignal]);
    sums.normalization[bin] = static_cast<float>(totals[bin][kNormalization]);
    if (!sums.variance.empty()) sums.variance[bin] = static_cast<float>(totals[bin][kVariance]);
  }
  return suspects;
}

}  // namespace ringfold::cpu
