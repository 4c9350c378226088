#include "plan/splitting.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold {
namespace {

/// The part of one of a pixel's edges that lies within a radial strip.
struct Piece {
  /// Signed.
  double width = 0;
  double mean_height = 0;
};

std::array<Piece, 4> cut_edges(const Quadrilateral& pixel, Interval strip) {
  std::array<Piece, 4> pieces;
  for (std::size_t start = 0; start < 4; ++start) {
    const std::size_t end = (start + 1) % 4;
    const double t0 = std::clamp(pixel.radial[start], strip.low, strip.high);
    const double t1 = std::clamp(pixel.radial[end], strip.low, strip.high);
    if (t0 == t1) continue;
    const double along =
        (0.5 * (t0 + t1) - pixel.radial[start]) / (pixel.radial[end] - pixel.radial[start]);
    pieces[start] = {
        t1 - t0, pixel.azimuthal[start] + along * (pixel.azimuthal[end] - pixel.azimuthal[start])};
  }
  return pieces;
}

/// The signed area of the part of the pixel within a strip: the sum of the areas under its edges.
///
/// pyFAI rounds that sum to float32 after each edge, which moves a weight by up to 1e-4. Beside a
/// hot pixel that shows in the curve, so the same rounding is done here.
float area_in(const Quadrilateral& pixel, Interval strip) {
  float area = 0;
  for (const Piece& piece : cut_edges(pixel, strip))
    area = static_cast<float>(area + piece.width * piece.mean_height);
  return area;
}

/// Signed, as the areas under the edges are.
double whole_area(const Quadrilateral& pixel) {
  const auto& [t, h] = pixel;
  return 0.5 * ((t[3] - t[1]) * (h[2] - h[0]) - (t[2] - t[0]) * (h[3] - h[1]));
}

Interval bounds_of(const BinAxis& axis, std::size_t bin) {
  return {axis.edge(bin), axis.edge(bin + 1)};
}

/// For a bin that the extent touches.
double share_of_length(const BinAxis& axis, Interval extent, std::size_t bin) {
  if (extent.low == extent.high) return 1;
  const auto [low, high] = bounds_of(axis, bin);
  const double from = low <= axis.walls().low ? extent.low : std::max(extent.low, low);
  const double to = high > axis.walls().high ? extent.high : std::min(extent.high, high);
  return std::max(to - from, 0.0) / (extent.high - extent.low);
}

void append(std::size_t bin, double weight, std::vector<PlanEntry>& entries) {
  if (static_cast<float>(weight) != 0)
    entries.push_back({static_cast<std::uint32_t>(bin), static_cast<float>(weight)});
}

}  // namespace

void split_interval(const BinAxis& axis, Interval extent, std::vector<PlanEntry>& entries) {
  const BinRange bins = axis.touched(extent);
  for (std::size_t bin = bins.first; bin < bins.first + bins.count; ++bin)
    append(bin, share_of_length(axis, extent, bin), entries);
}

void split_into_rings(const BinAxis& radial, const Quadrilateral& pixel,
                      std::vector<PlanEntry>& entries) {
  const Interval extent = extent_of(pixel.radial);
  const BinRange bins = radial.touched(extent);
  const Interval inside{radial.edge(bins.first), radial.edge(bins.first + bins.count)};
  if (bins.count == 0) return;
  if (bins.count == 1 && extent.low >= inside.low && extent.high <= inside.high) {
    entries.push_back({bins.first, 1});
    return;
  }
  double total = 0;
  if (extent.low < inside.low) total += area_in(pixel, {-kInfinity, inside.low});
  if (extent.high > inside.high) total += area_in(pixel, {inside.high, kInfinity});
  const std::size_t first_entry = entries.size();
  for (std::size_t bin = bins.first; bin < bins.first + bins.count; ++bin) {
    const float area = area_in(pixel, bounds_of(radial, bin));
    append(bin, area, entries);
    total += area;
  }
  if (total == 0) {
    entries.resize(first_entry);
    split_interval(radial, extent, entries);
    return;
  }
  for (PlanEntry& entry : std::span(entries).subspan(first_entry))
    entry.weight = static_cast<float>(entry.weight / total);
}

void split_box(const BinAxis& radial, const BinAxis& azimuthal, Interval radial_extent,
               Interval azimuthal_extent, std::vector<PlanEntry>& entries) {
  const BinRange rings = radial.touched(radial_extent);
  const BinRange sectors = azimuthal.touched(azimuthal_extent);
  for (std::size_t sector = sectors.first; sector < sectors.first + sectors.count; ++sector) {
    const double share = share_of_length(azimuthal, azimuthal_extent, sector);
    for (std::size_t ring = rings.first; ring < rings.first + rings.count; ++ring) {
      append(sector * radial.bins() + ring, share * share_of_length(radial, radial_extent, ring),
             entries);
    }
  }
}

void split_into_cells(const BinAxis& radial, const BinAxis& azimuthal, Quadrilateral pixel,
                      std::vector<PlanEntry>& entries) {
  // The edges above and below a cell that the pixel misses cancel only to within rounding.
  constexpr double kNegligible = 1e-9;
  for (double& corner : pixel.radial) corner = radial.within_walls(corner);
  for (double& corner : pixel.azimuthal) corner = azimuthal.within_walls(corner);
  const double total = whole_area(pixel);
  if (total == 0) {
    split_box(radial, azimuthal, extent_of(pixel.radial), extent_of(pixel.azimuthal), entries);
    return;
  }
  const BinRange rings = radial.touched(extent_of(pixel.radial));
  const BinRange sectors = azimuthal.touched(extent_of(pixel.azimuthal));
  // From the pixel's own lowest point, so that a wide sector cancels no more than a narrow one.
  const double floor = extent_of(pixel.azimuthal).low;
  for (std::size_t ring = rings.first; ring < rings.first + rings.count; ++ring) {
    const std::array<Piece, 4> pieces = cut_edges(pixel, bounds_of(radial, ring));
    for (std::size_t sector = sectors.first; sector < sectors.first + sectors.count; ++sector) {
      const double low = std::max(azimuthal.edge(sector), floor);
      const double height = azimuthal.edge(sector + 1) - low;
      double area = 0;
      for (const Piece& piece : pieces)
        area += piece.width * std::clamp(piece.mean_height - low, 0.0, height);
      if (std::abs(area / total) > kNegligible)
        append(sector * radial.bins() + ring, area / total, entries);
    }
  }
}

}  // namespace ringfold
