#include "engine/cuda/device_job.hpp"

#include <algorithm>

#include "engine/gpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cuda {
namespace {

/// With more, clearing the exact sums would slow every bright frame.
constexpr std::size_t kMostPhotonBins = 8192;

std::uint32_t narrow(std::size_t count) { return static_cast<std::uint32_t>(count); }

}  // namespace

/// Null for an empty array.
template <class T, class Allocator>
const T* DeviceJob::upload(const std::vector<T, Allocator>& array) {
  if (array.empty()) return nullptr;
  const ByteView bytes = view_bytes(array);
  std::uint8_t* copy = arrays_.emplace_back(allocate_on_device<std::uint8_t>(bytes.size())).get();
  check(cudaMemcpy(copy, bytes.data(), bytes.size(), cudaMemcpyHostToDevice), "send the plan");
  return reinterpret_cast<const T*>(copy);
}

DevicePhotons DeviceJob::upload_for_photons(const Pattern& pattern) {
  const Plan& plan = *pattern.plan;
  const Statistic& statistic = pattern.statistic;
  const bool zeros_add_terms =
      !plan.dark.empty() || (statistic.has_errors() && statistic.variance_floor() != 0);
  if (zeros_add_terms || plan.bins > kMostPhotonBins) return {};
  std::vector<std::uint8_t> unmasked(divide_up(plan.shape.pixels(), 8), 0);
  for (std::size_t pixel = 0; pixel < plan.shape.pixels(); ++pixel)
    unmasked[pixel / 8] |=
        static_cast<std::uint8_t>((plan.normalization[pixel] != 0 ? 1 : 0) << pixel % 8);
  scratch_floats_per_frame_ = std::max(scratch_floats_per_frame_, kPhotonFloatsPerBin * plan.bins);
  return {.pixels = narrow(plan.shape.pixels()),
          .bins = narrow(plan.bins),
          .has_errors = statistic.has_errors(),
          .unmasked = upload(unmasked),
          .first_entry = upload(plan.first_entry),
          .entries = upload(plan.entries),
          .bin_normalization = upload(plan.bin_normalization)};
}

DeviceTiles DeviceJob::upload(const Pattern& pattern, const gpu::TileLayout& layout) {
  const Plan& plan = *pattern.plan;
  return {.statistic = pattern.statistic,
          .rows = narrow(plan.shape.rows),
          .columns = narrow(plan.shape.columns),
          .tiles_across = narrow(layout.tiles.columns),
          .tiles = narrow(layout.tiles.pixels()),
          .bins = narrow(plan.bins),
          .slot_count = layout.first_slot.back(),
          .normalization = upload(plan.normalization),
          .dark = upload(plan.dark),
          .first_bundle = upload(layout.first_bundle),
          .bundles = upload(layout.bundles),
          .slots = upload(layout.slots),
          .pixels = upload(layout.pixels),
          .weights = upload(layout.weights),
          .first_slot = upload(layout.first_slot),
          .photons = upload_for_photons(pattern)};
}

DeviceBins DeviceJob::upload(const Pattern& pattern, const BinMajorPlan& layout) {
  return {.statistic = pattern.statistic,
          .bins = narrow(pattern.plan->bins),
          .entries = narrow(layout.pixels.size()),
          .first_entry = upload(layout.first_entry),
          .pixels = upload(layout.pixels),
          .weights = upload(layout.weights),
          .normalizations = upload(layout.normalizations),
          .darks = upload(layout.darks),
          .shares = upload(layout.shares)};
}

DeviceJob::DeviceJob(int device, const Reduction& reduction,
                     const std::vector<gpu::PatternLayout>& layouts)
    : reduction_(reduction),
      scratch_floats_per_frame_(gpu::scratch_floats_per_frame(reduction, layouts)) {
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    std::visit(
        [&](const auto& layout) { patterns_.emplace_back(upload(reduction.patterns[i], layout)); },
        layouts[i]);
  }
  if (reduction.variance_image) variance_image_ = upload(*reduction.variance_image);
  if (reduction.stack_stats)
    stack_sums_ = std::make_unique<DeviceStackSums>(device, narrow(reduction.shape().pixels()));
  // A copy from pageable memory can return early, and the workers' streams do not wait for it.
  check(cudaStreamSynchronize(nullptr), "send the plan");
}

std::size_t DeviceJob::scratch_floats(std::size_t frames) const {
  return round_up(frames, gpu::kGroupFrames) * (scratch_floats_per_frame_ + 1);
}

void DeviceJob::enqueue(DeviceFrames frames, const gpu::Launch& launch, float* scratch, float* sums,
                        cudaStream_t stream) {
  constexpr std::string_view kAction = "start the kernels";
  const InvalidPixels invalid = reduction_.invalid_pixels.within(launch.limits);
  if (reduction_.frames_carry_variance) {
    frames.variances = frames.pixels + reduction_.shape().pixels() * sizeof(float);
    frames.variance_stride_bytes = frames.stride_bytes;
  } else if (frames.variances == nullptr) {
    frames.variances = reinterpret_cast<const std::uint8_t*>(variance_image_);
  }
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    const DeviceSums target{sums + reduction_.first_sum(i), reduction_.sums_per_frame()};
    std::visit(
        [&](const auto& plan) {
          check(enqueue_sums(plan, frames, launch.type, invalid, scratch, target, stream), kAction);
        },
        patterns_[i]);
  }
  if (stack_sums_) stack_sums_->enqueue(frames, launch, invalid, stream);
}

}  // namespace ringfold::cuda
