// The plan for frames that are in memory, and their way through the loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/array_engine.hpp"
#include "engine/gpu/array_device.hpp"
#include "job/settings.hpp"
#include "plan/given_weights.hpp"
#include "plan/make_plan.hpp"
#include "source/array_source.hpp"

namespace ringfold {

/// Checks the options of one geometry and one output. They need no input and no output file.
/// Without a variance image, the error model `variance` expects variances with each call.
Settings read_array_settings(JobOptions options, Attachments attachments);

/// Runs a task on some engine, and returns its kSuspect bits.
using RunTask = std::function<std::uint32_t(const ArrayTask&)>;

/// Any number of threads may use it at once.
class ArrayPlan {
 public:
  /// `frames` are the first call's, which show the blank gaps and whether the geometry is the right
  /// way up. `weights` take the place of the geometry and the binning.
  ArrayPlan(const Settings& settings, const FrameArray& frames, const FetchBytes& fetch,
            bool all_sums, const std::optional<WeightMatrix>& weights = std::nullopt);

  [[nodiscard]] const Pattern& pattern() const { return reduction_.patterns.front(); }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  /// It has no rows, and no outputs either for given weights or where the plan stands in for pyFAI.
  [[nodiscard]] const ResultDescription& description() const { return description_; }

  [[nodiscard]] std::unique_ptr<ArrayEngine> make_cpu_engine() const;
  [[nodiscard]] std::unique_ptr<gpu::ResidentEngine> make_gpu_engine(
      gpu::ArrayDevice& device) const;

  /// Refuses a task that the engines of this plan cannot take.
  void check(const ArrayTask& task) const;
  /// Tells whether `integrate` needs the kSuspect bits for frames of this type.
  [[nodiscard]] bool needs_suspects(PixelType type) const { return pixels_.watches(type); }
  /// Where pyFAI's meanings hold, this returns a warning of what was counted but looks like a
  /// marker.
  std::optional<std::string> integrate(const ArrayTask& task, const RunTask& run_task,
                                       const FetchBytes& fetch) const;

 private:
  void describe(const Settings& settings, const Module& module);

  Reduction reduction_;
  ResultDescription description_;
  Scaling scaling_;
  ArrayPixels pixels_;
  std::string simd_;
  std::size_t threads_;
  std::vector<std::string> warnings_;
};

}  // namespace ringfold
