#include "plan/splitting.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ringfold {
namespace {

/// The signed area of the part of the pixel between the radial positions `from` and `to`.
double area_between(const Quadrilateral& pixel, double from, double to) {
  double area = 0;
  for (std::size_t start = 0; start < 4; ++start) {
    const std::size_t end = (start + 1) % 4;
    const double t0 = std::clamp(pixel.radial[start], from, to);
    const double t1 = std::clamp(pixel.radial[end], from, to);
    if (t0 == t1) continue;
    const double along =
        (0.5 * (t0 + t1) - pixel.radial[start]) / (pixel.radial[end] - pixel.radial[start]);
    // Heights are taken from the first corner: a pixel is tiny beside its azimuth.
    const double mean_height = (pixel.chi_rad[start] - pixel.chi_rad[0]) +
                               along * (pixel.chi_rad[end] - pixel.chi_rad[start]);
    area += (t1 - t0) * mean_height;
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
  const double total =
      area_between(pixel, first_bin, first_bin + static_cast<double>(entries.size()));
  if (total == 0) return false;
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    const std::uint32_t bin = first_bin + i;
    entries[i] = {bin, static_cast<float>(area_between(pixel, bin, bin + 1) / total)};
  }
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
}

}  // namespace ringfold
