#include "tools/compress/repacker.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "platform/interruption.hpp"
#include "platform/stopwatch.hpp"
#include "result/fault_log.hpp"
#include "tools/compress/tuning.hpp"

namespace ringfold {

Repacker::Repacker(FrameSource& source, EncoderPool& pool, std::size_t batch_frames,
                   CompressReport& report)
    : source_(source),
      pool_(pool),
      batch_frames_(batch_frames),
      report_(report),
      most_open_files_(std::max<std::size_t>(descriptor_limit() / 4, 1)) {}

bool Repacker::has_room() const {
  return next_row_ < source_.rows() &&
         pending_.size() < compress_tuning::kBatchesPerWorker * report_.job.threads &&
         load_.open_files < most_open_files_ && load_.held_bytes < compress_tuning::kMostHeldBytes;
}

void Repacker::submit_batch() {
  const Load before = load_;
  std::vector<SourceFrame> frames;
  std::set<const File*> files;
  while (frames.size() < batch_frames_ && has_room()) {
    check_interruption();
    const Frame& frame = frames.emplace_back(source_.locate(next_row_++)).frame;
    files.insert(frame.files.begin(), frame.files.end());
    load_.open_files = before.open_files + files.size();
    if (const auto* loader = std::get_if<PixelLoader>(&frame.content))
      load_.held_bytes += loader->held_bytes;
  }
  pending_.push_back(
      {pool_.submit(std::move(frames)), {files.size(), load_.held_bytes - before.held_bytes}});
}

void Repacker::write_oldest(StackWriter& writer) {
  const EncodedBatch batch = pending_.front().batch.get();
  load_.open_files -= pending_.front().load.open_files;
  load_.held_bytes -= pending_.front().load.held_bytes;
  pending_.pop_front();
  auto chunk = batch.chunks.begin();
  for (const auto& [frame, gaps] : batch.frames) {
    faults_.note(frame);
    status_.push_back(frame.status());
    if (frame.fault() != nullptr) continue;
    unstored_bytes_ += chunk->size();
    writer.write_chunk(frame.row, *chunk++);
  }
  report_.pixel_bytes +=
      batch.chunks.size() * source_.inputs().shape().pixels() * pixel_bytes(source_.type());
  report_.job.integrated = status_.size();
  report_.job.stage_seconds["reading"] += batch.reading_seconds;
  report_.job.stage_seconds["encoding"] += batch.encoding_seconds;
}

void Repacker::count_faults() {
  ScanReport counts;
  faults_.fill_in(counts);
  if (counts.done == 0) fail_unreadable(counts.faults);
  report_.job.done = counts.done;
  report_.job.missing = counts.missing;
  report_.job.damaged = counts.damaged;
  report_.job.faults = std::move(counts.faults);
}

void Repacker::run(StackWriter& writer, const std::string& path, const JobObserver& observer) {
  constexpr std::chrono::milliseconds kPatience{50};
  const File file = File::open_input(path);
  const Stopwatch whole;
  while (status_.size() < source_.rows()) {
    check_interruption();
    if (observer.on_progress)
      observer.on_progress(
          {source_.rows(), status_.size(), static_cast<double>(status_.size()) / whole.seconds()});
    Stopwatch watch;
    while (has_room()) submit_batch();
    report_.job.stage_seconds["listing"] += watch.lap();
    if (pending_.front().batch.wait_for(kPatience) != std::future_status::ready) continue;

    watch.lap();
    write_oldest(writer);
    if (unstored_bytes_ >= compress_tuning::kStoringStepBytes) {
      file.start_storing(0, file.size_bytes());
      unstored_bytes_ = 0;
    }
    report_.job.stage_seconds["writing"] += watch.lap();
  }
  count_faults();
  writer.write_frame_status(view_bytes(status_));
}

}  // namespace ringfold
