#include "tools/profile/trial.hpp"

#include <utility>

#include "platform/interruption.hpp"
#include "run/row_loop.hpp"
#include "tools/profile/page_cache.hpp"

namespace ringfold::profile {

Step SampleSource::next(const Demand& demand) {
  // It ends on a whole round, so that few workers idle while the last batches are done.
  if (batches_ > 0 && batches_ % demand.workers == 0 && watch_.seconds() >= seconds_)
    return Pause::end;
  std::optional<Batch> batch = batcher_ ? batcher_->next() : std::nullopt;
  if (!batch && (!batcher_ || passes_ == Passes::many))
    batch = batcher_.emplace(rows_, demand).next();
  if (!batch) return Pause::end;
  ++batches_;
  result_.assign_rows(*batch);
  return std::move(*batch);
}

TrialRun run_trial(FileRows& rows, const Sample& sample, WorkerPool& pool, ScratchResult& result,
                   Passes passes, double seconds) {
  const auto keep_going = [] {
    check_interruption();
    return true;
  };
  const std::vector<FrameStatus> status = sample.status();
  const StorageWatch storage;
  const Stopwatch watch;
  SampleSource source(rows, result, passes, seconds);
  run_rows(source, {status, pool.batch_frames(), pool.workers(), passes == Passes::one}, pool,
           result, keep_going);
  pool.drain(keep_going);

  Rate rate{.frames = static_cast<double>(result.finish()), .threads = pool.workers()};
  rate.seconds = watch.seconds();
  rate.bytes = rate.frames * sample.bytes_per_row();
  rate.source = storage.source_of(rate.bytes);
  return {rate, pool.take_stage_seconds()};
}

}  // namespace ringfold::profile
