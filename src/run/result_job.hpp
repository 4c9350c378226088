// Fills one result. A thread of its own records the progress once a second and publishes the file,
// so that the workers can go on with the next scan meanwhile.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "result/row_writer.hpp"
#include "run/opened_task.hpp"
#include "run/tally.hpp"

namespace ringfold {

/// Made, ended and destroyed on the job's HDF5 thread.
class ResultJob final : public Sink {
 public:
  /// Lays the file out, unless it resumes one.
  ResultJob(std::unique_ptr<OpenedTask> opened, ResultDescription description, std::size_t threads);
  ResultJob(const ResultJob&) = delete;
  ResultJob& operator=(const ResultJob&) = delete;
  ~ResultJob() override;

  [[nodiscard]] RowSource& source() { return opened_->source; }
  /// The rows that need not be done again are marked as done.
  [[nodiscard]] const std::vector<FrameStatus>& earlier_status() const { return earlier_status_; }
  [[nodiscard]] std::size_t rows_kept() const { return description_.rows - to_do_; }
  /// Whether resuming has to do rows again that were done.
  [[nodiscard]] bool repeats_rows() const { return repeats_rows_; }
  /// In this run.
  [[nodiscard]] std::size_t finished() const { return tally_.finished(); }

  /// A failure to write is this result's alone. It shows in `has_failed` and in `end`.
  void accept(const Batch& batch, const Sums& sums) override;
  [[nodiscard]] bool has_failed() const { return failed_; }

  /// Says that no more batches will arrive. One with stack statistics is not published before.
  void close(std::vector<PixelSums> stack_sums = {});
  /// Whether `end` would return at once, after waiting up to `patience` for that.
  [[nodiscard]] bool has_ended(std::chrono::milliseconds patience = {}) const;
  /// Waits for the file, and throws what went wrong with it.
  ScanReport end();

 private:
  std::vector<FrameStatus> open_file(std::size_t threads);
  void keep();
  void note_failure();
  [[nodiscard]] bool may_end() const;

  std::unique_ptr<OpenedTask> opened_;
  OutputFile& output_;
  ResultDescription description_;
  ResultLayout layout_;
  bool repeats_rows_ = false;
  std::vector<FrameStatus> earlier_status_;
  std::size_t to_do_;
  RowWriter writer_;
  Tally tally_;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// Counts the rows whose `accept` has returned, written or not.
  std::size_t arrived_ = 0;
  bool closed_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::vector<PixelSums> stack_sums_;
  ScanReport report_;
  std::future<void> keeper_;
};

}  // namespace ringfold
