#include "engine/opencl/device_pattern.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "engine/bin_statistics.hpp"
#include "engine/opencl/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::opencl {
namespace {

cl_uint narrow(std::size_t count) { return static_cast<cl_uint>(count); }

/// What both kinds have: arrays on the device, and a place among a frame's sums.
class SentPattern : public DevicePattern {
 public:
  [[nodiscard]] std::size_t size_bytes() const final { return size_bytes_; }

 protected:
  SentPattern(const Context& context, const Reduction& reduction, std::size_t number)
      : statistic(reduction.patterns[number].statistic),
        bins(narrow(reduction.patterns[number].plan->bins)),
        first_sum(reduction.first_sum(number)),
        sums_per_frame(reduction.sums_per_frame()),
        context_(context) {}

  /// Null for an empty array.
  template <class Array>
  cl_mem send(const Array& array) {
    size_bytes_ += view_bytes(array).size();
    return arrays_.emplace_back(context_.copy_of(view_bytes(array))).get();
  }

  Statistic statistic;
  cl_uint bins;
  cl_ulong first_sum;
  cl_ulong sums_per_frame;

 private:
  const Context& context_;
  std::vector<Memory> arrays_;
  std::size_t size_bytes_ = 0;
};

class TilePattern final : public SentPattern {
 public:
  TilePattern(const Context& context, const Programs& programs, const Reduction& reduction,
              std::size_t number, const gpu::TileLayout& layout)
      : SentPattern(context, reduction, number),
        program_(programs.tile_sums()),
        group_frames_(programs.group_frames()),
        shape_(reduction.shape()),
        tiles_(layout.tiles.pixels()),
        slot_count_(layout.first_slot.back()),
        normalization_(send(reduction.patterns[number].plan->normalization)),
        dark_(send(reduction.patterns[number].plan->dark)),
        first_bundle_(send(layout.first_bundle)),
        bundles_(send(layout.bundles)),
        slots_(send(layout.slots)),
        pixels_(send(layout.pixels)),
        weights_(send(layout.weights)),
        first_slot_(send(layout.first_slot)) {}

  [[nodiscard]] std::size_t scratch_floats(std::size_t frames) const override {
    return round_up(frames, group_frames_) * kSumKinds * slot_count_;
  }

  void enqueue(const DeviceBatch& batch, Commands& commands) const override {
    const std::size_t groups = divide_up(batch.format.frames, group_frames_);
    const Kernel& sum_tiles = commands.kernel(program_, "sum_tiles");
    commands.run(sum_tiles, {tiles_ * groups * sum_tiles.group_items}, batch.frames, batch.format,
                 narrow(shape_.rows), narrow(shape_.columns), slot_count_, normalization_, dark_,
                 first_bundle_, bundles_, slots_, pixels_, weights_, statistic.variance_floor(),
                 batch.scratch, batch.flags);
    commands.run(commands.kernel(program_, "sum_bins"), {bins * group_frames_, groups},
                 batch.scratch, batch.format.frames, bins, first_slot_,
                 narrow(statistic.sum_kinds()), batch.sums, first_sum, sums_per_frame);
  }

 private:
  cl_program program_;
  std::size_t group_frames_;
  Shape shape_;
  std::size_t tiles_;
  cl_uint slot_count_;
  cl_mem normalization_;
  cl_mem dark_;
  cl_mem first_bundle_;
  cl_mem bundles_;
  cl_mem slots_;
  cl_mem pixels_;
  cl_mem weights_;
  cl_mem first_slot_;
};

/// As in quantiles.cl.
struct Quantile {
  cl_ulong fraction;
  cl_long exponent;
};

Quantile make_quantile(double quantile) {
  int exponent = 0;
  const double fraction = std::frexp(quantile, &exponent);
  return {static_cast<cl_ulong>(std::ldexp(fraction, 64)), exponent};
}

/// As in moments.cl.
struct BinStatistic {
  cl_float threshold_high;
  cl_float threshold_low;
  cl_float quantile_factor_high;
  cl_float quantile_factor_low;
  cl_float least_freedom;
  cl_uint most_iterations;
  cl_uint kinds;
  cl_uint uses_pixel_variance;
  cl_uint reports_scatter;
  cl_uint clips_by_scatter;
  cl_uint as_pyfai;
  cl_uint has_photon_floor;
  cl_uint has_quantile_errors;
};

BinStatistic make_bin_statistic(const Statistic& statistic) {
  const double threshold = std::min<double>(statistic.threshold, std::numeric_limits<float>::max());
  const auto high = static_cast<float>(threshold);
  const auto factor = static_cast<float>(statistic.quantile_variance_factor);
  return {high,
          static_cast<float>(threshold - high),
          factor,
          static_cast<float>(statistic.quantile_variance_factor - factor),
          kLeastFreedom,
          statistic.rejection == Rejection::clipping ? statistic.most_iterations : 0,
          narrow(statistic.sum_kinds()),
          statistic.uses_pixel_variance(),
          statistic.reports_scatter(),
          statistic.clips_by_scatter(),
          statistic.as_pyfai,
          statistic.has_photon_floor(),
          statistic.has_quantile_errors()};
}

class BinPattern final : public SentPattern {
 public:
  BinPattern(const Context& context, const Programs& programs, const Reduction& reduction,
             std::size_t number, const BinMajorPlan& layout)
      : SentPattern(context, reduction, number),
        entries_(narrow(layout.pixels.size())),
        lanes_(entries_ >= bins * kLeastSharedBinEntries ? programs.lanes() : 1),
        program_(programs.bin_statistics(lanes_)),
        group_frames_(programs.group_frames()),
        first_entry_(send(layout.first_entry)),
        pixels_(send(layout.pixels)),
        weights_(send(layout.weights)),
        normalizations_(send(layout.normalizations)),
        darks_(send(layout.darks)),
        shares_(send(layout.shares)) {
    if (statistic.error_model != ErrorModel::variance) return;
    if (reduction.frames_carry_variance) {
      variance_offset_ = reduction.shape().pixels() * sizeof(float);
    } else if (reduction.variance_image) {
      variance_image_ = send(*reduction.variance_image);
    }
  }

  [[nodiscard]] std::size_t scratch_floats(std::size_t frames) const override {
    return frames * entries_ * (statistic.uses_pixel_variance() ? 2 : 1);
  }

  void enqueue(const DeviceBatch& batch, Commands& commands) const override {
    const std::size_t frames = batch.format.frames;
    const bool carried = variance_offset_ != 0;
    commands.run(commands.kernel(program_, "gather_values"),
                 {entries_, divide_up(frames, group_frames_)}, batch.frames, batch.format, entries_,
                 pixels_, normalizations_, darks_, carried ? batch.frames : variance_image_,
                 variance_offset_, cl_ulong{carried ? batch.format.stride_bytes : 0},
                 cl_uint{statistic.uses_pixel_variance()}, statistic.variance_floor(),
                 batch.scratch, batch.flags);
    const Grid grid{bins * lanes_, frames};
    const auto select = [&](double low, double high, cl_mem found, cl_ulong first_found) {
      commands.run(commands.kernel(program_, "keep_quantiles"), grid, batch.scratch, bins,
                   first_entry_, shares_, make_quantile(low), make_quantile(high), found,
                   first_found, sums_per_frame);
    };
    if (statistic.has_quantile_errors()) {
      select(0, statistic.reports_scatter() ? kLowSigmaQuantile : 0.5, batch.sums, first_sum);
      if (statistic.reports_scatter()) select(0, kHighSigmaQuantile, batch.sums, first_sum + bins);
      commands.run(commands.kernel(program_, "weigh_quantiles"), grid, batch.scratch, bins,
                   first_entry_, weights_, normalizations_, make_bin_statistic(statistic),
                   batch.sums, first_sum, sums_per_frame);
    }
    if (statistic.rejection == Rejection::quantiles)
      select(statistic.low_quantile, statistic.high_quantile, nullptr, 0);
    commands.run(commands.kernel(program_, "reduce_bins"), grid, batch.scratch, bins, first_entry_,
                 weights_, normalizations_, darks_, make_bin_statistic(statistic), batch.sums,
                 first_sum, sums_per_frame);
  }

 private:
  cl_uint entries_;
  std::size_t lanes_;
  cl_program program_;
  std::size_t group_frames_;
  cl_mem first_entry_;
  cl_mem pixels_;
  cl_mem weights_;
  cl_mem normalizations_;
  cl_mem darks_;
  cl_mem shares_;
  cl_mem variance_image_ = nullptr;
  /// Within each frame, if frames carry their variances.
  cl_ulong variance_offset_ = 0;
};

}  // namespace

std::unique_ptr<DevicePattern> send_pattern(const Context& context, const Programs& programs,
                                            const Reduction& reduction, std::size_t number,
                                            const gpu::PatternLayout& layout) {
  if (const auto* tiles = std::get_if<gpu::TileLayout>(&layout))
    return std::make_unique<TilePattern>(context, programs, reduction, number, *tiles);
  return std::make_unique<BinPattern>(context, programs, reduction, number,
                                      std::get<BinMajorPlan>(layout));
}

}  // namespace ringfold::opencl
