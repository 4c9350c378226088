#include "engine/cpu/scatter_sums.hpp"

#include <cmath>

#include "platform/parallel.hpp"

namespace ringfold::cpu {
namespace {

/// Sums of float64 are good to 1e-13 at worst, which leaves six digits of a scatter this small.
constexpr double kLeastScatterShare = 1e-7;
/// The constants are cut off at a share of their largest term. Σω³ keeps ten digits where Σω² is at
/// least this share of its own.
constexpr double kLeastWeight2Share = 0x1p-16;
/// A bin that is summed has so much in hand for the pixels that a frame may lose.
constexpr double kWeight2Reserve = 0x1p8;

void set_constants(Moments& moments, const BinConstants::Terms& terms) {
  moments.count = terms[kCount];
  moments.weight = terms[kNormalization];
  moments.weight2 = terms[kNormalization2];
  moments.weight3 = terms[kVariance];
}

}  // namespace

TileLayout make_scatter_tiles(const Plan& plan, std::size_t threads) {
  TileLayout tiles = make_tile_layout(plan, threads);
  parallel_for(tiles.size(), threads, [&](std::size_t number) {
    Tile& tile = tiles[number];
    float* weight = tile.weights.data();
    for (const std::uint16_t place : tile.places) {
      for (std::size_t i = 0; i < tile.span_bins; ++i)
        *weight++ *= plan.normalization[number * kTilePixels + pixel_of(place)];
    }
  });
  return tiles;
}

std::vector<bool> find_small_bins(const Plan& plan, const BinConstants& constants) {
  const double least = kWeight2Reserve * kLeastWeight2Share * constants.bound(kNormalization2);
  std::vector<bool> is_small(plan.bins);
  for (std::size_t bin = 0; bin < plan.bins; ++bin) {
    Moments all;
    set_constants(all, constants.whole(bin));
    is_small[bin] =
        all.weight2 < least || all.weight * all.weight < kLeastScatteredPixels * all.weight2;
  }
  return is_small;
}

ScatterSums::ScatterSums(const Pattern& pattern, const TileLayout& tiles,
                         const BinConstants& constants, const BinMajorPlan& small_bins)
    : plan_(*pattern.plan),
      statistic_(pattern.statistic),
      tiles_(tiles),
      constants_(constants),
      small_bins_(small_bins) {}

void ScatterSums::clear() { sums_.assign(plan_.bins * kScatterSums * kLanes, 0.0); }

void ScatterSums::add_tile(const Kernels& kernels, std::size_t tile, TileValues values) {
  const std::size_t first = tile * kTilePixels;
  kernels.accumulate_scatter(tiles_[tile], values, &plan_.normalization[first],
                             plan_.dark.empty() ? nullptr : &plan_.dark[first], sums_.data());
}

void ScatterSums::add_pixel(std::size_t pixel, float raw, double sign) {
  for (const PlanEntry entry : plan_.entries_of(pixel)) {
    const float normalization = plan_.normalization[pixel];
    const double omega = entry.weight * normalization;
    const double omega_x = omega * ((raw - plan_.dark_of(pixel)) / normalization);
    auto& [moments, magnitude] = bins_[entry.bin];
    moments.weight_d += sign * omega_x;
    moments.weight2_d += sign * omega * omega_x;
    moments.weight2_d2 += sign * omega_x * omega_x;
    magnitude += omega_x * omega_x;
  }
}

void ScatterSums::gather(std::size_t number, const Lane& lane) {
  bins_.resize(plan_.bins);
  for (std::size_t bin = 0; bin < plan_.bins; ++bin) {
    const double* sums = &sums_[bin * kScatterSums * kLanes + number];
    bins_[bin] = {{.weight_d = sums[0], .weight2_d = sums[kLanes], .weight2_d2 = sums[2 * kLanes]},
                  sums[2 * kLanes]};
    set_constants(bins_[bin].moments, constants_.whole(bin));
  }
  // With a dark, the 0 that stands in for a pixel has terms of its own.
  for (const ApartPixel& own : lane.apart) {
    add_pixel(own.pixel, 0, -1);
    add_pixel(own.pixel, static_cast<float>(own.value), 1);
  }
  if (!plan_.dark.empty()) {
    for (const std::uint32_t pixel : lane.invalid_pixels) add_pixel(pixel, 0, -1);
  }
  constants_.for_each_rest(lane.invalid_pixels, lost_,
                           [&](std::size_t bin, const BinConstants::Terms& rest) {
                             set_constants(bins_[bin].moments, rest);
                           });
}

bool ScatterSums::is_accurate(const Bin& bin) const {
  return bin.moments.weight2 >= kLeastWeight2Share * constants_.bound(kNormalization2) &&
         std::isfinite(bin.magnitude) &&
         bin.moments.scatter() >= kLeastScatterShare * bin.magnitude;
}

FrameBits ScatterSums::collect(const Lanes& lanes, const LaneTargets& targets) {
  FrameBits accurate;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (lanes[lane].frame == nullptr) continue;
    gather(lane, lanes[lane]);
    accurate.set(lane);
    for (std::size_t bin = 0; bin < plan_.bins; ++bin) {
      if (small_bins_.first_entry[bin] != small_bins_.first_entry[bin + 1]) continue;
      const Moments& moments = bins_[bin].moments;
      const bool is_empty = moments.count == 0 && moments.weight == 0;
      if (!is_empty && !is_accurate(bins_[bin])) accurate.reset(lane);
      const BinTotals totals = is_empty ? BinTotals{} : totals_of(moments, statistic_, 0);
      for (std::size_t kind = 0; kind < statistic_.sum_kinds(); ++kind)
        targets[lane].kind(kind)[bin] = totals[kind];
    }
  }
  return accurate;
}

}  // namespace ringfold::cpu
