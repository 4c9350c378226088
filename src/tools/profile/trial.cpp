#include "tools/profile/trial.hpp"

#include <algorithm>
#include <utility>

#include "platform/interruption.hpp"
#include "platform/stopwatch.hpp"
#include "tools/profile/page_cache.hpp"

namespace ringfold::profile {

SampleBatches::SampleBatches(RowSource& source, const Sample& sample, std::size_t most_frames,
                             std::size_t workers, Passes passes)
    : source_(source),
      status_(sample.status()),
      most_frames_(most_frames),
      workers_(workers),
      passes_(passes) {}

std::optional<Batch> SampleBatches::next() {
  if (batcher_) {
    std::optional<Batch> batch = batcher_->next();
    if (batch || passes_ == Passes::one) return batch;
  }
  return batcher_.emplace(source_, status_, most_frames_, workers_, passes_ == Passes::one).next();
}

std::size_t batch_frames_of(const std::vector<Post>& posts) {
  std::size_t frames = posts.front().engine->batch_frames();
  for (const Post& post : posts) frames = std::min(frames, post.engine->batch_frames());
  return frames;
}

Trial::Trial(RowSource& source, const Sample& sample, ScratchResult& result,
             const std::vector<Post>& posts)
    : source_(source),
      sample_(sample),
      result_(result),
      batch_frames_(batch_frames_of(posts)),
      pool_(posts) {
  run(Passes::many, 0);
}

TrialRun Trial::run(Passes passes, double seconds) {
  const auto keep_going = [] {
    check_interruption();
    return true;
  };
  const std::size_t workers = pool_.workers();
  SampleBatches batches(source_, sample_, batch_frames_, workers, passes);
  const StorageWatch storage;
  const Stopwatch watch;
  // It ends on a whole round, so that few workers idle while the last batches are done.
  for (std::size_t fed = 0; fed == 0 || fed % workers != 0 || watch.seconds() < seconds; ++fed) {
    std::optional<Batch> batch = batches.next();
    if (!batch) break;
    result_.assign_rows(*batch);
    pool_.feed(std::move(*batch), result_, keep_going);
  }
  pool_.drain(keep_going);

  Rate rate{.frames = static_cast<double>(result_.finish()), .threads = workers};
  rate.seconds = watch.seconds();
  rate.bytes = rate.frames * sample_.bytes_per_row();
  rate.source = storage.source_of(rate.bytes);
  return {rate, pool_.take_stage_seconds()};
}

}  // namespace ringfold::profile
