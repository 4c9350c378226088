#include "run/tally.hpp"

namespace ringfold {

void Tally::accept(const Batch& batch, const Sums& sums) {
  next_.accept(batch, sums);
  const std::scoped_lock lock(mutex_);
  for (const Frame& frame : batch.frames) {
    if (frame.status() == FrameStatus::pending) continue;
    faults_.note(frame);
    ++finished_;
  }
}

}  // namespace ringfold
