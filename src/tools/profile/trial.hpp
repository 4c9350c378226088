// The whole job on a sample, through the one loop, for a set time.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "platform/stopwatch.hpp"
#include "run/worker_pool.hpp"
#include "source/batcher.hpp"
#include "tools/profile/reading.hpp"
#include "tools/profile/scratch_result.hpp"

namespace ringfold::profile {

/// Hands out a sample's rows, located anew in each pass, as the next rows of the scratch result.
class SampleSource final : public Source {
 public:
  /// Each worker gets a batch, however few the `seconds` are.
  SampleSource(FileRows& rows, ScratchResult& result, Passes passes, double seconds)
      : rows_(rows), result_(result), passes_(passes), seconds_(seconds) {}

  Step next(const Demand& demand) override;

 private:
  FileRows& rows_;
  ScratchResult& result_;
  Passes passes_;
  double seconds_;
  Stopwatch watch_;
  std::size_t batches_ = 0;
  std::optional<Batcher> batcher_;
};

struct TrialRun {
  Rate rate;
  /// These are summed over the workers.
  StageSeconds stage_seconds{};
};

/// Times the job from listing until its rows are durable.
TrialRun run_trial(FileRows& rows, const Sample& sample, WorkerPool& pool, ScratchResult& result,
                   Passes passes, double seconds);

}  // namespace ringfold::profile
