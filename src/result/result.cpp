#include "result/result.hpp"

#include <algorithm>
#include <utility>

namespace ringfold {
namespace {

constexpr std::chrono::milliseconds kCheckpointInterval{1000};
/// Someone may be watching a result that grows.
constexpr std::chrono::milliseconds kLiveCheckpointInterval{400};

}  // namespace

Result::Result(OutputFile& output, std::unique_ptr<ResultWriter> writer, bool overwrite,
               std::function<void()> check_inputs)
    : output_(output),
      writer_(std::move(writer)),
      overwrite_(overwrite),
      check_inputs_(std::move(check_inputs)) {}

Result::~Result() {
  if (!keeper_.valid()) return;
  close();
  keeper_.wait();
}

std::vector<FrameStatus> Result::status() const {
  return writer_->needs_totals() ? std::vector<FrameStatus>(writer_->status().size())
                                 : writer_->status();
}

void Result::begin_pass() {
  const std::optional<PartFacts>& part = writer_->description().part;
  faults_ = FaultLog(part ? part->first_row() : 0);
  finished_rows_ = kept_rows_ =
      static_cast<std::size_t>(std::ranges::count(status(), FrameStatus::done));
  closed_ = false;
  keeper_ = std::async(std::launch::async, [this] { return keep(); });
}

void Result::note_failure() {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  failed_ = true;
}

void Result::accept(const Batch& batch, const Sums& sums) {
  try {
    if (!failed_) writer_->accept(batch, sums);
  } catch (const Error&) {
    note_failure();
  }
  const std::scoped_lock lock(mutex_);
  for (const Frame& frame : batch.frames) {
    // A pending frame comes again, once its negative values have been settled.
    if (frame.status() == FrameStatus::pending || (is_growing() && frame.fault() != nullptr))
      continue;
    faults_.note(frame);
    ++finished_rows_;
  }
  if (may_end()) changed_.notify_all();
}

bool Result::may_end() const {
  return closed_ || (finished_rows_ == writer_->description().rows && !writer_->needs_totals());
}

void Result::close(Totals totals) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(closed_, true)) return;
  if (writer_->needs_totals()) totals_ = std::move(totals);
  changed_.notify_all();
}

void Result::record_until_end() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, is_growing() ? kLiveCheckpointInterval : kCheckpointInterval,
                            [&] { return may_end(); })) {
    lock.unlock();
    try {
      output_.establish();
      writer_->checkpoint();
    } catch (const Error&) {
      note_failure();
    }
    lock.lock();
  }
}

ScanReport Result::keep() {
  record_until_end();
  if (failure_) std::rethrow_exception(failure_);
  writer_->checkpoint();
  const ResultDescription& description = writer_->description();
  ScanReport report;
  faults_.fill_in(report);
  report.done += kept_rows_;
  report.state = ScanState::unfinished;
  if (is_growing()) return report;

  const bool is_whole =
      finished_rows_ == description.rows && !(writer_->needs_totals() && totals_.pixels.empty());
  try {
    check_inputs_();
    // Other shards may have frames, and merging needs this one's part.
    if (is_whole && report.done == 0 && !description.part) fail_unreadable(report.faults);
  } catch (const Error&) {
    output_.discard_partial();
    throw;
  }
  if (!is_whole) {
    output_.establish();
    return report;
  }
  writer_->finish(totals_);
  output_.publish(overwrite_);
  report.state = ScanState::done;
  return report;
}

bool Result::has_ended(std::chrono::milliseconds patience) const {
  return keeper_.wait_for(patience) == std::future_status::ready;
}

ScanReport Result::end_pass() { return keeper_.get(); }

}  // namespace ringfold
