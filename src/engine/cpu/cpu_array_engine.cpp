#include "engine/cpu/cpu_array_engine.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "engine/cpu/decoded_pass.hpp"
#include "platform/arithmetic.hpp"
#include "platform/parallel.hpp"

namespace ringfold {
namespace {

class CpuArrayEngine final : public ArrayEngine {
 public:
  CpuArrayEngine(Reduction reduction, Scaling scaling, const cpu::Kernels& kernels,
                 std::size_t threads)
      : reduction_(std::move(reduction)),
        pattern_(reduction_.patterns.front()),
        scaling_(scaling),
        threads_(threads),
        pass_(pattern_, kernels, threads) {}

  [[nodiscard]] std::uint32_t integrate(const ArrayTask& task) const override {
    const std::size_t frames = task.frames.frames();
    if (frames == 0) return 0;
    const std::size_t threads = std::clamp<std::size_t>(
        frames * reduction_.shape().pixels() / cpu::kLeastPixelsPerThread, 1, threads_);
    // A frame that has to be copied first is taken alone, to bound the memory.
    const bool in_groups = pattern_.statistic.additive() && task.frames.plain();
    const std::size_t group_frames =
        in_groups ? std::clamp<std::size_t>(frames / threads, 1, cpu::kArrayGroupFrames) : 1;
    const std::size_t groups = divide_up(frames, group_frames);
    std::atomic<std::uint32_t> suspects = 0;
    parallel_for(groups, threads, [&](std::size_t group) {
      const std::size_t first = group * group_frames;
      suspects |= integrate_group(task, first, std::min(group_frames, frames - first),
                                  divide_up(threads, groups));
    });
    return suspects;
  }

 private:
  std::uint32_t integrate_group(const ArrayTask& task, std::size_t first, std::size_t count,
                                std::size_t threads) const {
    const std::size_t bins = pattern_.plan->bins;
    const std::size_t frame_sums = pattern_.sum_count();
    Buffer<float> own_sums(task.sums == nullptr ? count * frame_sums : 0);
    float* sums = task.sums == nullptr ? own_sums.data() : task.sums + first * frame_sums;
    Bytes spare_pixels;
    Bytes spare_variances;
    std::vector<cpu::DecodedFrame> frames;
    for (std::size_t i = 0; i < count; ++i) {
      const float* variances = task.variances
                                   ? reinterpret_cast<const float*>(
                                         task.variances->plain_frame(first + i, spare_variances))
                                   : reduction_.variance_of({});
      frames.push_back({task.frames.plain_frame(first + i, spare_pixels),
                        variances,
                        {{sums + i * frame_sums, frame_sums}, bins}});
    }
    const std::uint32_t suspects =
        pass_.run(frames, task.frames.type, reduction_.invalid_pixels.within(task.limits), threads);

    for (std::size_t i = 0; i < count; ++i) {
      const BinSums<const float> own{frames[i].sums.values, bins};
      const std::size_t row = (first + i) * bins;
      if (task.intensity != nullptr) fill_intensities(own, scaling_, {task.intensity + row, bins});
      if (task.errors != nullptr)
        fill_errors(own, pattern_.least_variances(), scaling_, {task.errors + row, bins});
    }
    return suspects;
  }

  Reduction reduction_;
  const Pattern& pattern_;
  Scaling scaling_;
  std::size_t threads_;
  cpu::DecodedPass pass_;
};

}  // namespace

std::unique_ptr<ArrayEngine> make_cpu_array_engine(Reduction reduction, Scaling scaling,
                                                   const cpu::Kernels& kernels,
                                                   std::size_t threads) {
  return std::make_unique<CpuArrayEngine>(std::move(reduction), scaling, kernels, threads);
}

}  // namespace ringfold
