#include "plan/make_plan.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "plan/grid.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "platform/no_pixels.hpp"
#include "platform/parallel.hpp"

namespace ringfold {
namespace {

struct SampledModule {
  SampledModule(const Module& source, const Binning& binning, bool one_of_several,
                std::size_t threads) try
      : module(source),
        surface(source.geometry, source.shape, threads),
        outlines(surface, binning, one_of_several, threads) {
    const Geometry& geometry = source.geometry;
    if (one_of_several && source.corrections.solid_angle) {
      scale = static_cast<float>(geometry.detector.pixel1_m * geometry.detector.pixel2_m /
                                 (geometry.distance_m * geometry.distance_m));
    }
    if (const std::optional<Sensor>& sensor = source.corrections.sensor) {
      if (!geometry.wavelength_m) fail("the sensor's efficiency needs a Wavelength");
      sensor_depth =
          sensor->thickness_m.value_or(0) *
          attenuation_per_m(sensor->material, *geometry.wavelength_m, Interpolation::power_law);
      stopped_at_normal = -std::expm1(-sensor_depth);
    }
  } catch (const Error& error) {
    fail("{}: {}", source.name, error.what());
  }

  [[nodiscard]] bool masked(std::size_t row, std::size_t column) const {
    const auto& mask = module.corrections.masked;
    return !mask.empty() && mask[row * module.shape.columns + column] != 0;
  }

  /// In float32 throughout, as in pyFAI. 0 drops the pixel.
  [[nodiscard]] float normalization(std::size_t row, std::size_t column) const {
    const Corrections& corrections = module.corrections;
    const std::size_t pixel = row * module.shape.columns + column;
    if (!corrections.dark.empty() && !std::isfinite(corrections.dark[pixel])) return 0;
    float product = corrections.flat.empty() ? scale : scale * corrections.flat[pixel];
    if (const auto factor = corrections.polarization_factor) {
      product *= static_cast<float>(
          polarization(surface.centre(row, column), *factor, corrections.polarization_offset_rad));
    }
    if (corrections.solid_angle) product *= static_cast<float>(surface.solid_angle(row, column));
    if (!corrections.absorption.empty()) product *= corrections.absorption[pixel];
    if (corrections.sensor) {
      const double stopped = -std::expm1(-sensor_depth / surface.incidence_cosine(row, column));
      product *= static_cast<float>(stopped / stopped_at_normal);
    }
    return std::isfinite(product) ? product : 0;
  }

  const Module& module;
  DetectorSurface surface;
  PixelOutlines outlines;
  float scale = 1;
  /// This is the sensor's thickness in attenuation lengths.
  double sensor_depth = 0;
  double stopped_at_normal = 1;
};

/// A row of the plan's frames.
struct Row {
  const SampledModule* sampled;
  std::size_t number;
};

class PlanBuilder {
 public:
  PlanBuilder(std::span<const Module> modules, const Binning& binning, std::size_t threads)
      : binning_(binning), threads_(threads), several_(modules.size() > 1) {
    modules_.reserve(modules.size());
    for (const Module& module : modules) {
      modules_.emplace_back(module, binning, several_, threads);
      for (std::size_t row = 0; row < module.shape.rows; ++row)
        rows_.push_back({&modules_.back(), row});
      shape_ = stacked(shape_, module.shape);
      name_ += (name_.empty() ? "" : ", ") + module.name;
    }
  }

  [[nodiscard]] Plan build() const {
    const Grid grid(binning_, make_axis(binning_.radial, true),
                    binning_.form == Form::curve
                        ? std::nullopt
                        : std::optional(make_axis(binning_.azimuthal, false)));
    Plan plan;
    plan.shape = shape_;
    grid.describe(plan);
    weigh(grid, room_by_row(grid, plan.bins), plan);
    copy_darks(plan);
    total_bins(plan);
    if (modules_.front().module.corrections.through_plate) average_excess_paths(plan);
    return plan;
  }

 private:
  /// Over the pixels that decide the default range. With `above_zero`, only what is.
  [[nodiscard]] Interval span_pixels(bool radial, bool above_zero) const {
    std::vector<Interval> by_row(rows_.size());
    parallel_for(rows_.size(), threads_, [&](std::size_t i) {
      const auto [sampled, row] = rows_[i];
      const PixelOutlines& outlines = sampled->outlines;
      Interval span{kInfinity, -kInfinity};
      const auto include = [&](double value) {
        if (std::isfinite(value) && (value > 0 || !above_zero))
          span = {std::min(span.low, value), std::max(span.high, value)};
      };
      for (std::size_t column = 0; column < sampled->module.shape.columns; ++column) {
        if (several_) {
          include((radial ? outlines.radial() : outlines.azimuthal()).centre(row, column));
        } else if (binning_.spans_masked_pixels || !sampled->masked(row, column)) {
          const Interval extent =
              radial ? outlines.radial_extent(row, column) : outlines.azimuthal_extent(row, column);
          include(extent.low);
          include(extent.high);
        }
      }
      by_row[i] = span;
    });
    return {std::ranges::min(by_row, {}, &Interval::low).low,
            std::ranges::max(by_row, {}, &Interval::high).high};
  }

  [[nodiscard]] BinAxis make_axis(const AxisRequest& request, bool radial) const {
    if (request.range || !request.edges.empty()) return {request, {}, false};
    Interval span = span_pixels(radial, request.logarithmic);
    if (span.low == kInfinity) {
      fail("{}: every pixel is masked, or has no finite{} {}", name_,
           request.logarithmic ? ", positive" : "", request.unit.name);
    }
    // pyFAI's π is a float32.
    constexpr double kPi = std::numbers::pi_v<float>;
    if (request.unit.kind == UnitKind::positive) span.low = std::max(span.low, 0.0);
    if (request.unit.kind == UnitKind::azimuth)
      span = {std::max(span.low, -kPi), std::min(span.high, kPi)};
    try {
      return {request, span, !several_};
    } catch (const Error& error) {
      fail("{}: {}", name_, error.what());
    }
  }

  /// Where each row's entries would begin if all rows had the most that they can, and the total.
  [[nodiscard]] std::vector<std::size_t> room_by_row(const Grid& grid, std::size_t bins) const {
    if (bins > limits::kBins)
      fail("{}: {} bins are beyond the limit of {}", name_, bins, limits::kBins);
    std::vector<std::size_t> starts(rows_.size() + 1, 0);
    parallel_for(rows_.size(), threads_, [&](std::size_t i) {
      const auto [sampled, row] = rows_[i];
      std::size_t count = 0;
      for (std::size_t column = 0; column < sampled->module.shape.columns; ++column) {
        if (!sampled->masked(row, column))
          count += grid.most_entries(sampled->outlines, row, column);
      }
      starts[i + 1] = count;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    if (starts.back() > limits::kPlanEntries) {
      fail(
          "{}: {} bins would split the pixels into {} parts, and the limit is {}; ask for fewer "
          "bins",
          name_, bins, starts.back(), limits::kPlanEntries);
    }
    return starts;
  }

  void weigh(const Grid& grid, const std::vector<std::size_t>& starts, Plan& plan) const {
    plan.normalization.resize(shape_.pixels());
    plan.first_entry.resize(shape_.pixels() + 1);
    plan.first_entry[0] = 0;
    plan.entries.resize(starts.back());
    std::atomic<bool> any_usable = false;
    parallel_for(rows_.size(), threads_, [&](std::size_t i) {
      const auto [sampled, row] = rows_[i];
      std::vector<PlanEntry> entries;
      entries.reserve(starts[i + 1] - starts[i]);
      for (std::size_t column = 0; column < shape_.columns; ++column) {
        const bool counts = column < sampled->module.shape.columns && !sampled->masked(row, column);
        const float normalization = counts ? sampled->normalization(row, column) : 0;
        const std::size_t before = entries.size();
        if (normalization != 0) grid.share(sampled->outlines, row, column, entries);
        if (normalization != 0 && !any_usable) any_usable = true;
        const std::size_t pixel = i * shape_.columns + column;
        plan.normalization[pixel] = entries.size() > before ? normalization : 0;
        plan.first_entry[pixel + 1] = static_cast<std::uint32_t>(entries.size() - before);
      }
      if (entries.size() > starts[i + 1] - starts[i])
        throw std::logic_error("a row of pixels has more entries than Grid allowed for");
      std::ranges::copy(entries, plan.entries.data() + starts[i]);
    });
    std::partial_sum(plan.first_entry.begin(), plan.first_entry.end(), plan.first_entry.begin());
    if (!any_usable) fail<NoPixels>("{}: the masks, the flat and the dark leave no pixel", name_);
    if (plan.first_entry.back() == 0) fail_outside_ranges();

    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::size_t first = plan.first_entry[i * shape_.columns];
      const std::size_t end = plan.first_entry[(i + 1) * shape_.columns];
      std::memmove(plan.entries.data() + first, plan.entries.data() + starts[i],
                   (end - first) * sizeof(PlanEntry));
    }
    plan.entries.resize(plan.first_entry.back());
    if (2 * plan.entries.size() < starts.back()) plan.entries.shrink_to_fit();
  }

  [[noreturn]] void fail_outside_ranges() const {
    const Unit& unit = binning_.radial.unit;
    const Interval span = span_pixels(true, false);
    fail<NoPixels>(
        "{}: no unmasked pixel lies within the ranges asked for; the pixels span {:.6g} to {:.6g} "
        "in {}",
        name_, span.low * unit.scale, span.high * unit.scale, unit.name);
  }

  void copy_darks(Plan& plan) const {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Module& module = rows_[i].sampled->module;
      if (module.corrections.dark.empty()) continue;
      plan.dark.resize(shape_.pixels(), 0);
      for (std::size_t column = 0; column < module.shape.columns; ++column) {
        const float dark = module.corrections.dark[rows_[i].number * module.shape.columns + column];
        plan.dark[i * shape_.columns + column] = std::isfinite(dark) ? dark : 0;
      }
    }
  }

  void average_excess_paths(Plan& plan) const {
    plan.excess_path.assign(plan.bins, 0);
    for (std::size_t pixel = 0; pixel < shape_.pixels(); ++pixel) {
      if (plan.normalization[pixel] == 0) continue;
      const auto [sampled, row] = rows_[pixel / shape_.columns];
      const auto [x, y, z] = sampled->surface.centre(row, pixel % shape_.columns);
      if (!(z > 0)) {
        fail(
            "{}: has pixels at 2theta of 90 degrees or more, which no ray reaches through a flat "
            "sample; limit --radial-range, or give the transmission as a --monitor",
            sampled->module.name);
      }
      const double excess = std::sqrt(x * x + y * y + z * z) / z - 1;
      for (const PlanEntry entry : plan.entries_of(pixel))
        plan.excess_path[entry.bin] += excess * entry.weight * plan.normalization[pixel];
    }
    for (std::size_t bin = 0; bin < plan.bins; ++bin) {
      if (plan.bin_normalization[bin] != 0) plan.excess_path[bin] /= plan.bin_normalization[bin];
    }
  }

  const Binning& binning_;
  std::size_t threads_;
  bool several_;
  std::vector<SampledModule> modules_;
  std::vector<Row> rows_;
  Shape shape_;
  std::string name_;
};

}  // namespace

Interval span_of_centres(const Module& module, const Unit& unit, std::size_t threads) {
  const SampledModule sampled(module, {{unit}, Split::no}, true, threads);
  Interval span{kInfinity, -kInfinity};
  for (std::size_t row = 0; row < module.shape.rows; ++row) {
    for (std::size_t column = 0; column < module.shape.columns; ++column) {
      const double value = sampled.outlines.radial().centre(row, column);
      if (std::isfinite(value)) span = {std::min(span.low, value), std::max(span.high, value)};
    }
  }
  return span;
}

Plan make_plan(std::span<const Module> modules, const Binning& binning, std::size_t threads) {
  return PlanBuilder(modules, binning, threads).build();
}

}  // namespace ringfold
