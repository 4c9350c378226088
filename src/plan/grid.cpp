#include "plan/grid.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace ringfold {
namespace {

bool is_finite(Interval extent) { return std::isfinite(extent.low) && std::isfinite(extent.high); }

Interval shifted(Interval extent, double shift) {
  return {extent.low + shift, extent.high + shift};
}

/// Calls `visit` with each shift by whole turns that can bring a pixel into a range.
template <class Visit>
void for_each_turn(double period, Visit visit) {
  visit(0.0);
  if (period == 0) return;
  for (const double turns : {1.0, -1.0, 2.0}) visit(turns * period);
}

/// Where a unit such as qy runs parallel to χ, a pixel's outline crosses itself and has next to no
/// area. Dividing by that gives weights of any size and either sign.
bool is_folded(std::span<const PlanEntry> entries) {
  constexpr float kLeastWeight = -0.25F;
  return std::ranges::any_of(entries, [](PlanEntry entry) { return entry.weight < kLeastWeight; });
}

/// A pixel at both ends of a whole circle can reach one bin twice.
void merge_equal_bins(std::vector<PlanEntry>& entries, std::size_t first) {
  const auto begin = entries.begin() + static_cast<std::ptrdiff_t>(first);
  std::stable_sort(begin, entries.end(), [](PlanEntry a, PlanEntry b) { return a.bin < b.bin; });
  std::size_t kept = first;
  for (std::size_t i = first + 1; i < entries.size(); ++i) {
    if (entries[i].bin == entries[kept].bin) {
      entries[kept].weight += entries[i].weight;
    } else {
      entries[++kept] = entries[i];
    }
  }
  entries.resize(kept + 1);
}

}  // namespace

Grid::Grid(const Binning& binning, BinAxis radial, std::optional<BinAxis> azimuthal)
    : split_(binning.split),
      form_(binning.form),
      radial_(std::move(radial)),
      azimuthal_(std::move(azimuthal)) {
  if (form_ != Form::curve || !binning.azimuthal.range) return;
  selection_ = base_range(binning.azimuthal.unit, *binning.azimuthal.range);
  // A range that stops short of the cut takes the very pixels that pyFAI takes.
  if (binning.azimuthal.unit.kind == UnitKind::azimuth && selection_->high > std::numbers::pi)
    selection_period_ = 2 * std::numbers::pi;
}

void Grid::describe(Plan& plan) const {
  plan.bins = radial_.bins() * (azimuthal_ ? azimuthal_->bins() : 1);
  if (azimuthal_) plan.axes.push_back(azimuthal_->describe());
  if (form_ != Form::profile) plan.axes.push_back(radial_.describe());
}

Interval Grid::azimuthal_extent(const PixelOutlines& outlines, std::size_t row,
                                std::size_t column) const {
  return splits_outline(outlines, row, column)
             ? extent_of(outlines.quadrilateral(row, column).azimuthal)
             : outlines.azimuthal_extent(row, column);
}

bool Grid::selects(Interval azimuthal_extent) const {
  bool touches = false;
  for_each_turn(selection_period_, [&](double shift) {
    const Interval extent = shifted(azimuthal_extent, shift);
    touches |= selection_ && extent.high >= selection_->low && extent.low <= selection_->high;
  });
  return touches;
}

std::size_t Grid::most_entries(const PixelOutlines& outlines, std::size_t row,
                               std::size_t column) const {
  const Interval extent = outlines.radial_extent(row, column);
  const std::size_t rings = is_finite(extent) ? radial_.touched(radial_.position(extent)).count : 0;
  if (!azimuthal_) return rings;
  const Interval around = azimuthal_->position(azimuthal_extent(outlines, row, column));
  std::size_t sectors = 0;
  for_each_turn(azimuthal_->period(), [&](double shift) {
    sectors += azimuthal_->touched(shifted(around, shift)).count;
  });
  return rings * sectors;
}

void Grid::share(const PixelOutlines& outlines, std::size_t row, std::size_t column,
                 std::vector<PlanEntry>& entries) const {
  const Interval extent = outlines.radial_extent(row, column);
  if (!is_finite(extent)) return;
  if (selection_ && !selects(azimuthal_extent(outlines, row, column))) return;
  if (azimuthal_) {
    share_between_cells(*azimuthal_, outlines, row, column, entries);
  } else if (splits_outline(outlines, row, column)) {
    Quadrilateral pixel = outlines.ring_quadrilateral(row, column);
    if (!is_finite(extent_of(pixel.azimuthal))) return;
    for (double& corner : pixel.radial) corner = radial_.position(corner);
    const std::size_t first = entries.size();
    split_into_rings(radial_, pixel, entries);
    if (outlines.grows_outwards() || !is_folded(std::span(entries).subspan(first))) return;
    entries.resize(first);
    split_interval(radial_, radial_.position(extent), entries);
  } else {
    split_interval(radial_, radial_.position(extent), entries);
  }
}

void Grid::share_between_cells(const BinAxis& azimuthal, const PixelOutlines& outlines,
                               std::size_t row, std::size_t column,
                               std::vector<PlanEntry>& entries) const {
  const Interval around = azimuthal.position(azimuthal_extent(outlines, row, column));
  if (!is_finite(around)) return;
  const std::size_t first = entries.size();
  std::size_t parts = 0;
  for_each_turn(azimuthal.period(), [&](double shift) {
    if (azimuthal.touched(shifted(around, shift)).count == 0) return;
    if (++parts > 1 && split_ == Split::no) return;
    if (!splits_outline(outlines, row, column)) {
      split_box(radial_, azimuthal, radial_.position(outlines.radial_extent(row, column)),
                shifted(around, shift), entries);
      return;
    }
    Quadrilateral pixel = outlines.quadrilateral(row, column);
    for (double& corner : pixel.radial) corner = radial_.position(corner);
    for (double& corner : pixel.azimuthal) corner = azimuthal.position(corner) + shift;
    split_into_cells(radial_, azimuthal, pixel, entries);
  });
  if (parts > 1 && entries.size() > first) merge_equal_bins(entries, first);
}

}  // namespace ringfold
