#include "plan/splitting.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ringfold {
namespace {

/// The signed area of the part of the pixel within a bin: the sum of the areas under its edges.
///
/// pyFAI rounds that sum to float32 after each edge, which moves a weight by up to 1e-4. Beside a
/// hot pixel that shows in the curve, so the same rounding is done here.
float area_in_bin(const Quadrilateral& pixel, double bin) {
  float area = 0;
  for (std::size_t start = 0; start < 4; ++start) {
    const std::size_t end = (start + 1) % 4;
    const double t0 = std::clamp(pixel.radial[start], bin, bin + 1);
    const double t1 = std::clamp(pixel.radial[end], bin, bin + 1);
    if (t0 == t1) continue;
    const double along =
        (0.5 * (t0 + t1) - pixel.radial[start]) / (pixel.radial[end] - pixel.radial[start]);
    const double mean_height =
        pixel.chi_rad[start] + along * (pixel.chi_rad[end] - pixel.chi_rad[start]);
    area = static_cast<float>(area + (t1 - t0) * mean_height);
  }
  return area;
}

}  // namespace

BinRange touched_bins(Interval extent, std::size_t bins) {
  const auto bin_at = [&](double position) {
    return static_cast<std::uint32_t>(std::clamp(position, 0.0, static_cast<double>(bins - 1)));
  };
  return {bin_at(extent.low), bin_at(extent.high) - bin_at(extent.low) + 1};
}

void split_interval(Interval extent, std::uint32_t first_bin, std::span<PlanEntry> entries) {
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    const std::uint32_t bin = first_bin + i;
    const double from = i == 0 ? extent.low : bin;
    const double to = i + 1 == entries.size() ? extent.high : bin + 1;
    const double weight = entries.size() == 1 ? 1 : (to - from) / (extent.high - extent.low);
    entries[i] = {bin, static_cast<float>(weight)};
  }
}

bool split_quadrilateral(const Quadrilateral& pixel, std::uint32_t first_bin,
                         std::span<PlanEntry> entries) {
  double total = 0;
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    entries[i] = {first_bin + i, area_in_bin(pixel, first_bin + i)};
    total += entries[i].weight;
  }
  if (total == 0) return false;
  for (PlanEntry& entry : entries) entry.weight = static_cast<float>(entry.weight / total);
  return true;
}

void unwrap_azimuth(Quadrilateral& pixel, bool mirrored) {
  const auto& r = pixel.radial;
  auto& chi = pixel.chi_rad;
  // A pixel on the cut appears turned inside out. pyFAI halves only the first product of this
  // cross product; doing the same treats the pixels round the beam centre as it does.
  const double turn = 0.5 * (r[2] - r[0]) * (chi[3] - chi[1]) - (chi[2] - chi[0]) * (r[3] - r[1]);
  if ((mirrored ? -turn : turn) <= 0) return;
  for (double& angle : chi) {
    if (angle < 0) angle += 2 * std::numbers::pi;
  }
  if (chi[0] + chi[1] + chi[2] + chi[3] <= 4 * std::numbers::pi) return;
  for (double& angle : chi) angle -= 2 * std::numbers::pi;
}

}  // namespace ringfold
