#include "engine/opencl/opencl_backend.hpp"

#include <algorithm>

#include "engine/opencl/opencl_queue.hpp"
#include "engine/opencl/tuning.hpp"
#include "platform/child_process.hpp"
#include "ringfold/error.hpp"

namespace ringfold::opencl {
namespace {

class OpenClBackend final : public gpu::Backend {
 public:
  explicit OpenClBackend(const DeviceInfo& device)
      : shares_host_memory_(device.shares_host_memory),
        context_(Context::of(device.number)),
        programs_(context_, device.has_float64) {
    // A driver that cannot build them shows here, while the plan is being made.
    static_cast<void>(programs_.decoding(true));
    static_cast<void>(programs_.tile_sums());
  }

  void load(const Reduction& reduction, const std::vector<gpu::PatternLayout>& layouts) override {
    job_ = std::make_unique<DeviceJob>(DeviceJob{context_, programs_, reduction, {}, nullptr});
    for (std::size_t i = 0; i < layouts.size(); ++i)
      job_->patterns.push_back(send_pattern(context_, programs_, reduction, i, layouts[i]));
    if (reduction.stack_stats)
      job_->stack_sums = std::make_unique<StackSums>(context_, programs_, reduction);
  }

  /// OpenCL does not say what other programs hold, so this is all but our own.
  [[nodiscard]] std::size_t free_memory_bytes() const override {
    std::size_t used = job_->stack_sums ? job_->stack_sums->size_bytes() : 0;
    for (const auto& pattern : job_->patterns) used += pattern->size_bytes();
    const std::size_t total = context_.limits().memory_bytes / (shares_host_memory_ ? 2 : 1);
    return total - std::min(total, used);
  }

  [[nodiscard]] std::size_t most_batch_frames() const override {
    const auto largest_buffer_bytes = [&](std::size_t frames) {
      // The widest pixels, and room for the tables that go with them.
      const std::size_t frame_bytes = job_->reduction.frame_values() * sizeof(double) + 1024;
      return std::max(frames * frame_bytes, job_->scratch_bytes(frames));
    };
    std::size_t frames = gpu::kMostBatchFrames;
    while (frames > 1 && largest_buffer_bytes(frames) > context_.limits().buffer_bytes) frames /= 2;
    return frames;
  }

  [[nodiscard]] std::unique_ptr<gpu::Queue> make_queue(std::size_t batch_frames) const override {
    return opencl::make_queue(*job_, batch_frames);
  }

  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override {
    return job_->stack_sums ? job_->stack_sums->take() : std::vector<PixelSums>();
  }

  /// NCCL cannot reach OpenCL's memory.
  [[nodiscard]] GpuStackSums* gpu_stack_sums() override { return nullptr; }

 private:
  bool shares_host_memory_;
  Context& context_;
  Programs programs_;
  std::unique_ptr<DeviceJob> job_;
};

}  // namespace

std::unique_ptr<gpu::Backend> open_backend(const DeviceInfo& device) {
  if (!device.obstacle.empty()) throw Error(device.obstacle);
  return std::make_unique<OpenClBackend>(device);
}

void try_backend(const DeviceInfo& device) {
  if (is_loaded()) return;
  run_in_child("its driver", kTrialPatience, [&] {
    open_backend(device);
    return std::string();
  });
}

}  // namespace ringfold::opencl
