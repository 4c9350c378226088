#include "pipeline/tally.hpp"

namespace ringfold {

void Tally::accept(const Batch& batch, const Sums& sums) {
  next_.accept(batch, sums);
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < batch.frames.size(); ++i) {
    const Frame& frame = batch.frames[i];
    faults_.note(frame);
    if (frame.fault() == nullptr) suspects_.note(frame, sums.suspects[i]);
  }
  finished_ += batch.frames.size();
}

}  // namespace ringfold
