#include "source/batcher.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "platform/arithmetic.hpp"

namespace ringfold {
namespace {

/// Pixels that the HDF5 library has read wait in memory, so a batch holds only so many.
constexpr std::size_t kMostHeldBytes = std::size_t{16} << 20;
/// An engine is quickest with many rows at a time, but a stop waits for the batches under way. So
/// summing makes a batch at most this many times as long.
constexpr std::size_t kMostSummedStretch = 4;
/// A worker has at most one batch waiting in the queue, and two in its hands.
constexpr std::size_t kBatchesPerWorker = 3;

}  // namespace

Batcher::Batcher(FileRows& source, const Demand& demand)
    : source_(source), status_(demand.status.begin(), demand.status.end()) {
  const std::size_t to_do =
      status_.size() - static_cast<std::size_t>(std::ranges::count(status_, FrameStatus::done));
  const std::size_t most_rows =
      std::min(demand.batch_frames,
               divide_up(kMostSummedStretch * demand.batch_frames, source.frames_per_row()));
  const std::size_t batches = divide_up(to_do, most_rows);
  if (to_do > 0)
    batch_frames_ = divide_up(to_do, round_up(batches, demand.comes_last ? demand.workers : 1));
  // The batches under way may use half of the descriptors.
  batch_files_ =
      std::max<std::size_t>(descriptor_limit() / 2 / (demand.workers * kBatchesPerWorker), 1);
}

Frame* Batcher::peek() {
  for (; !upcoming_ && next_row_ < status_.size(); ++next_row_) {
    if (status_[next_row_] == FrameStatus::done) continue;
    upcoming_ = source_.row(next_row_);
  }
  return upcoming_ ? &*upcoming_ : nullptr;
}

std::optional<Batch> Batcher::next() {
  Batch batch;
  std::optional<PixelType> type;
  std::set<const File*> files;
  std::size_t held_bytes = 0;
  while (batch.frames.size() < batch_frames_ && held_bytes < kMostHeldBytes) {
    Frame* frame = peek();
    if (frame == nullptr) break;
    files.insert(frame->files.begin(), frame->files.end());
    if (!batch.frames.empty() && files.size() > batch_files_) break;
    if (frame->fault() == nullptr) {
      if (type && (*type != frame->type || batch.limits != frame->limits)) break;
      type = batch.type = frame->type;
      batch.limits = frame->limits;
    }
    if (const auto* loader = std::get_if<PixelLoader>(&frame->content))
      held_bytes += loader->held_bytes;
    batch.frames.push_back(std::move(*frame));
    upcoming_.reset();
  }
  if (batch.frames.empty()) return std::nullopt;
  if (has_sign(batch.type) && batch.limits.negatives == Negatives::watched)
    batch.settle_negatives = source_.negatives_settler();
  return batch;
}

}  // namespace ringfold
