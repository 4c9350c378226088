// What options make of frames that are in memory.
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
#include "source/array_screen.hpp"

namespace ringfold {

/// Options for one geometry and one output, checked. They need no input and no output file.
/// Without a variance image, the error model `variance` expects variances with each call.
Settings read_array_settings(JobOptions options, Attachments attachments);

class ArrayPlan {
 public:
  /// `frames` are the first call's, which show the blank gaps and whether the geometry is the right
  /// way up. `weights` take the place of the geometry and the binning.
  ArrayPlan(const Settings& settings, const FrameArray& frames, const FetchBytes& fetch,
            bool all_sums, const std::optional<WeightMatrix>& weights = std::nullopt);

  [[nodiscard]] const Pattern& pattern() const { return reduction_.patterns.front(); }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  [[nodiscard]] const ArrayScreen& screen() const { return *screen_; }
  [[nodiscard]] std::unique_ptr<ArrayEngine> make_cpu_engine() const;
  [[nodiscard]] std::unique_ptr<gpu::ResidentEngine> make_gpu_engine(
      gpu::ArrayDevice& device) const;

  /// Refuses a task that the engines of this plan cannot take.
  void check(const ArrayTask& task) const;

 private:
  Reduction reduction_;
  Scaling scaling_;
  std::unique_ptr<ArrayScreen> screen_;
  std::string simd_;
  std::size_t threads_;
  std::vector<std::string> warnings_;
};

}  // namespace ringfold
