#include "plan/make_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/parallel.hpp"
#include "plan/pixel_outlines.hpp"

namespace ringfold {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Even bins, in the base unit.
struct RadialAxis {
  double low;
  double step;

  [[nodiscard]] double in_bins(double value) const { return (value - low) / step; }
  [[nodiscard]] Interval in_bins(Interval extent) const {
    return {in_bins(extent.low), in_bins(extent.high)};
  }
};

class PlanBuilder {
 public:
  PlanBuilder(const Geometry& geometry, Shape shape, const Binning& binning,
              const Corrections& corrections, std::size_t threads)
      : shape_(shape),
        binning_(binning),
        corrections_(corrections),
        threads_(threads),
        surface_(geometry, shape, threads),
        outlines_(surface_, binning.unit, binning.split, threads),
        axis_(span_unmasked_pixels()) {}

  [[nodiscard]] Plan build() const {
    Plan plan;
    plan.shape = shape_;
    plan.bins = binning_.radial_bins;
    describe_axis(plan);
    count_entries(plan);
    plan.dark.reserve(corrections_.dark.size());
    for (const float dark : corrections_.dark) plan.dark.push_back(std::isfinite(dark) ? dark : 0);
    parallel_for(shape_.rows, threads_, [&](std::size_t row) {
      for (std::size_t column = 0; column < shape_.columns; ++column) weigh(row, column, plan);
    });
    return plan;
  }

 private:
  [[nodiscard]] bool masked(std::size_t row, std::size_t column) const {
    return !corrections_.masked.empty() && corrections_.masked[row * shape_.columns + column] != 0;
  }

  [[nodiscard]] RadialAxis span_unmasked_pixels() const {
    std::vector<Interval> by_row(shape_.rows);
    parallel_for(shape_.rows, threads_, [&](std::size_t row) {
      Interval span{kInfinity, -kInfinity};
      for (std::size_t column = 0; column < shape_.columns; ++column) {
        if (masked(row, column)) continue;
        const Interval extent = outlines_.extent(row, column);
        if (!std::isfinite(extent.high)) fail("the geometry gives some pixels no finite position");
        span = {std::min(span.low, extent.low), std::max(span.high, extent.high)};
      }
      by_row[row] = span;
    });
    const double low = std::max(0.0, std::ranges::min(by_row, {}, &Interval::low).low);
    const double high = std::ranges::max(by_row, {}, &Interval::high).high;
    if (low == kInfinity) fail("every pixel is masked");
    // As in pyFAI, the upper edge grows by one float32 step so that the farthest pixel is inside.
    const double stretched = high * (1 + double{std::numeric_limits<float>::epsilon()});
    if (stretched <= low) fail("the unmasked pixels span no radial range");
    return {low, (stretched - low) / static_cast<double>(binning_.radial_bins)};
  }

  void describe_axis(Plan& plan) const {
    const auto value_at = [&](double position) {
      return (axis_.low + position * axis_.step) * binning_.unit.scale;
    };
    for (std::size_t bin = 0; bin <= plan.bins; ++bin) {
      plan.radial_edges.push_back(value_at(static_cast<double>(bin)));
      if (bin < plan.bins) plan.radial_centres.push_back(value_at(static_cast<double>(bin) + 0.5));
    }
  }

  /// In float32 throughout, as in pyFAI. 0 drops the pixel.
  [[nodiscard]] float normalization(std::size_t row, std::size_t column) const {
    const std::size_t pixel = row * shape_.columns + column;
    if (!corrections_.dark.empty() && !std::isfinite(corrections_.dark[pixel])) return 0;
    float product = corrections_.flat.empty() ? 1 : corrections_.flat[pixel];
    if (const auto factor = corrections_.polarization_factor) {
      product *= static_cast<float>(polarization(surface_.centre(row, column), *factor, 0));
    }
    if (corrections_.solid_angle) product *= static_cast<float>(surface_.solid_angle(row, column));
    return std::isfinite(product) ? product : 0;
  }

  /// Sets the normalization and `first_entry`, and makes room for the entries.
  void count_entries(Plan& plan) const {
    plan.normalization.resize(shape_.pixels());
    plan.first_entry.resize(shape_.pixels() + 1);
    plan.first_entry[0] = 0;
    parallel_for(shape_.rows, threads_, [&](std::size_t row) {
      for (std::size_t column = 0; column < shape_.columns; ++column) {
        const std::size_t pixel = row * shape_.columns + column;
        const float factor = masked(row, column) ? 0 : normalization(row, column);
        plan.normalization[pixel] = factor;
        plan.first_entry[pixel + 1] =
            factor == 0
                ? 0
                : touched_bins(axis_.in_bins(outlines_.extent(row, column)), plan.bins).count;
      }
    });
    const auto total =
        std::accumulate(plan.first_entry.begin(), plan.first_entry.end(), std::size_t{0});
    if (total == 0) fail("the flat and the dark leave no pixel");
    if (total > limits::kPlanEntries) {
      fail("{} bins would split the pixels into {} parts, and the limit is {}; ask for fewer bins",
           plan.bins, total, limits::kPlanEntries);
    }
    std::partial_sum(plan.first_entry.begin(), plan.first_entry.end(), plan.first_entry.begin());
    plan.entries.resize(total);
  }

  void weigh(std::size_t row, std::size_t column, Plan& plan) const {
    const std::size_t pixel = row * shape_.columns + column;
    const std::span<PlanEntry> entries(plan.entries.data() + plan.first_entry[pixel],
                                       plan.entries_of(pixel).size());
    if (entries.empty()) return;
    const Interval extent = axis_.in_bins(outlines_.extent(row, column));
    const std::uint32_t first_bin = touched_bins(extent, plan.bins).first;
    if (binning_.split == Split::full && entries.size() > 1) {
      Quadrilateral outline = outlines_.quadrilateral(row, column);
      for (double& corner : outline.radial) corner = axis_.in_bins(corner);
      if (split_quadrilateral(outline, first_bin, entries)) return;
    }
    split_interval(extent, first_bin, entries);
  }

  Shape shape_;
  const Binning& binning_;
  const Corrections& corrections_;
  std::size_t threads_;
  DetectorSurface surface_;
  PixelOutlines outlines_;
  RadialAxis axis_;
};

}  // namespace

Plan make_plan(const Geometry& geometry, Shape shape, const Binning& binning,
               const Corrections& corrections, std::size_t threads) {
  return PlanBuilder(geometry, shape, binning, corrections, threads).build();
}

}  // namespace ringfold
