#include "engine/cpu/general_pass.hpp"

#include <algorithm>

#include "engine/cpu/tuning.hpp"

namespace ringfold::cpu {
namespace {

/// A pixel's signal, variance and normalization, or their sums. The compiler's own vector type
/// keeps them in one register on every processor's baseline.
using Terms = float __attribute__((vector_size(16)));

template <class T>
std::uint32_t prepare_terms(const Plan& plan, const T* pixels, std::size_t first,
                            const PixelRule<T> rule, Terms* terms) {
  std::uint32_t suspects = 0;
  const std::size_t end = std::min(first + kTilePixels, plan.shape.pixels());
  for (std::size_t pixel = first; pixel < end; ++pixel, ++terms) {
    const float normalization = plan.normalization[pixel];
    if (normalization == 0 || !rule.valid(pixels[pixel])) {
      *terms = Terms{};
      continue;
    }
    const auto value = static_cast<float>(pixels[pixel]);
    *terms = Terms{value - plan.dark_of(pixel), value > 1 ? value : 1, normalization, 0};
    suspects |= rule.suspicion(pixels[pixel]);
  }
  return suspects;
}

void add_runs(const Tile& tile, const Terms* terms, const BinSums<double>& sums) {
  const auto weighted = [&](std::size_t entry) {
    const float c = tile.weights[entry];
    return terms[tile.pixels[entry]] * Terms{c, c * c, c, 0};
  };
  std::size_t entry = 0;
  for (const Run run : tile.runs) {
    Terms total{};
    for (std::uint32_t pair = 0; pair < run.pairs; ++pair, entry += 2) {
      total += weighted(entry) + weighted(entry + 1);
    }
    sums.signal[run.bin] += total[0];
    sums.variance[run.bin] += total[1];
    sums.normalization[run.bin] += total[2];
  }
}

}  // namespace

std::uint32_t add_decoded_frame(const Reduction& reduction, const TileLayout& tiles, PixelType type,
                                ByteView pixels, const BinSums<double>& sums) {
  const Plan& plan = *reduction.plan;
  Buffer<Terms> terms(kTilePixels);
  return visit_pixel_type(type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>(reduction.invalid_pixels);
    std::uint32_t suspects = 0;
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      suspects |= prepare_terms(plan, reinterpret_cast<const T*>(pixels.data()), i * kTilePixels,
                                rule, terms.data());
      add_runs(tiles[i], terms.data(), sums);
    }
    return suspects;
  });
}

}  // namespace ringfold::cpu
