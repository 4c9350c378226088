#include "run/result_job.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "result/nxazint.hpp"
#include "result/stack_images.hpp"
#include "run/job_output.hpp"

namespace ringfold {
namespace {

constexpr std::chrono::seconds kCheckpointInterval{1};

OutputFile& output_of(OpenedTask& opened) {
  if (opened.output) return *opened.output;
  make_folders_for(opened.task.settings.output);
  return opened.output.emplace(opened.task.settings.output);
}

}  // namespace

ResultJob::ResultJob(std::unique_ptr<OpenedTask> opened, ResultDescription description,
                     std::size_t threads)
    : opened_(std::move(opened)),
      output_(output_of(*opened_)),
      description_(std::move(description)),
      earlier_status_(open_file(threads)),
      to_do_(description_.rows -
             static_cast<std::size_t>(std::ranges::count(earlier_status_, FrameStatus::done))),
      writer_(output_.partial(), description_, layout_),
      tally_(writer_, description_.part
                          ? description_.part->shard.first_row(description_.part->whole_rows)
                          : 0) {
  report_.input = opened_->task.name;
  report_.output = output_.path();
  report_.frames = description_.rows;
  keeper_ = std::async(std::launch::async, [this] { keep(); });
}

ResultJob::~ResultJob() {
  if (!keeper_.valid()) return;
  {
    // The engines' sums are lost, so the result must stay unfinished.
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }
  keeper_.wait();
}

std::vector<FrameStatus> ResultJob::open_file(std::size_t threads) {
  const Task& task = opened_->task;
  const JobOptions& options = task.settings.options;
  if (!can_resume(output_, options, description_.fingerprint, true, task.may_restart)) {
    repeats_rows_ = options.resume && output_.partial_exists() && !task.may_restart;
    output_.create_partial(
        options.overwrite || output_.partial_exists(),
        [&](const std::string& path) { lay_out_result(path, description_, threads); });
    // Among many scans, most end before their first checkpoint.
    if (!task.makes_folders) output_.establish();
  }
  layout_ = locate_arrays(output_.working_path(), description_);
  std::vector<FrameStatus> status =
      read_frame_status(output_.partial(), layout_, description_.rows);
  if (options.stack_stats && std::ranges::count(status, FrameStatus::done) > 0) {
    repeats_rows_ = true;
    std::ranges::fill(status, FrameStatus::pending);
  }
  return status;
}

void ResultJob::note_failure() {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  failed_ = true;
}

void ResultJob::accept(const Batch& batch, const Sums& sums) {
  try {
    if (!failed_) tally_.accept(batch, sums);
  } catch (const Error&) {
    note_failure();
  }
  const std::scoped_lock lock(mutex_);
  // A pending frame comes again, once its negative values have been settled.
  arrived_ += static_cast<std::size_t>(std::ranges::count_if(
      batch.frames, [](const Frame& frame) { return frame.status() != FrameStatus::pending; }));
  if (may_end()) changed_.notify_all();
}

bool ResultJob::may_end() const { return closed_ || (arrived_ == to_do_ && !layout_.stack); }

void ResultJob::close(std::vector<PixelSums> stack_sums) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(closed_, true)) return;
  if (layout_.stack) stack_sums_ = std::move(stack_sums);
  changed_.notify_all();
}

void ResultJob::keep() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kCheckpointInterval, [&] { return may_end(); })) {
    lock.unlock();
    try {
      output_.establish();
      writer_.checkpoint();
    } catch (const Error&) {
      note_failure();
    }
    lock.lock();
  }
  lock.unlock();
  if (failure_) std::rethrow_exception(failure_);
  writer_.checkpoint();
  tally_.fill_in(report_);
  report_.done += rows_kept();
  try {
    opened_->source.watch().check_unchanged(opened_->task.inputs_may_grow);
  } catch (const Error&) {
    output_.discard_partial();
    throw;
  }
  if (tally_.finished() < to_do_ || (layout_.stack && stack_sums_.empty())) {
    output_.establish();
    report_.state = ScanState::unfinished;
    return;
  }
  if (report_.done == 0 && !description_.part) {
    output_.discard_partial();
    fail_unreadable(report_.faults);
  }
  if (layout_.stack) write_stack_images(output_.partial(), *layout_.stack, stack_sums_);
  output_.publish(opened_->task.settings.options.overwrite);
  report_.state = ScanState::done;
}

bool ResultJob::has_ended(std::chrono::milliseconds patience) const {
  return keeper_.wait_for(patience) == std::future_status::ready;
}

ScanReport ResultJob::end() {
  keeper_.get();
  return report_;
}

}  // namespace ringfold
