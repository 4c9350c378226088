// The whole job on a sample, by the job's own workers, for a set time.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "run/worker_pool.hpp"
#include "source/batcher.hpp"
#include "tools/profile/reading.hpp"
#include "tools/profile/scratch_result.hpp"

namespace ringfold::profile {

/// The sample's batches, located anew in each pass.
class SampleBatches {
 public:
  SampleBatches(RowSource& source, const Sample& sample, std::size_t most_frames,
                std::size_t workers, Passes passes);

  /// Empty at the end, which many passes never reach.
  std::optional<Batch> next();

 private:
  RowSource& source_;
  std::vector<FrameStatus> status_;
  std::size_t most_frames_;
  std::size_t workers_;
  Passes passes_;
  std::optional<Batcher> batcher_;
};

struct TrialRun {
  Rate rate;
  /// Summed over the workers.
  StageSeconds stage_seconds{};
};

/// For the job's HDF5 thread.
class Trial {
 public:
  /// Returns with workers that have done a batch each, so that their buffers are there.
  Trial(RowSource& source, const Sample& sample, ScratchResult& result,
        const std::vector<Post>& posts);

  /// From listing until the rows are durable. Each worker gets a batch, however short the time.
  TrialRun run(Passes passes, double seconds);

 private:
  RowSource& source_;
  const Sample& sample_;
  ScratchResult& result_;
  std::size_t batch_frames_;
  WorkerPool pool_;
};

/// What every engine of `posts` takes.
std::size_t batch_frames_of(const std::vector<Post>& posts);

}  // namespace ringfold::profile
