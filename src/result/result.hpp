// One result while workers fill it, whether its scan is finished or still growing.
//
// A thread of its own records the rows now and then and publishes the file, so that the workers can
// go on with the next scan meanwhile.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "result/fault_log.hpp"
#include "result/output_file.hpp"
#include "result/writer.hpp"

namespace ringfold {

/// Rows come in passes, each from `begin_pass` to `end_pass`. A growing result has any number of
/// them, and another has one. Apart from `accept`, only the job's HDF5 thread may call it.
class Result final : public Sink {
 public:
  /// `writer` writes the partial file of `output`, which outlives the result. `check_inputs` throws
  /// if the rows must not be kept.
  Result(OutputFile& output, std::unique_ptr<ResultWriter> writer, bool overwrite,
         std::function<void()> check_inputs);
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;
  /// Leaves the partial file as it is.
  ~Result() override;

  [[nodiscard]] bool is_growing() const { return writer_->description().following; }
  /// Marks as done the rows that the next pass need not make. Do not call it during a pass.
  [[nodiscard]] std::vector<FrameStatus> status() const;
  /// Counts the rows that were done before this pass, and those that it has dealt with.
  [[nodiscard]] std::size_t finished_rows() const { return finished_rows_; }

  void begin_pass();
  /// A failure to write is this result's alone. It shows in `has_failed` and in `end_pass`.
  void accept(const Batch& batch, const Sums& sums) override;
  [[nodiscard]] bool has_failed() const { return failed_; }
  /// Says that no more batches will arrive. A result that needs no Totals does not wait for this.
  void close(Totals totals = {});
  /// Waits up to `patience`, and tells whether `end_pass` would then return at once.
  [[nodiscard]] bool has_ended(std::chrono::milliseconds patience = {}) const;
  /// Waits for the file, and throws what went wrong with it. The report has a state and counts.
  ScanReport end_pass();

 private:
  ScanReport keep();
  void record_until_end();
  void note_failure();
  [[nodiscard]] bool may_end() const;

  OutputFile& output_;
  std::unique_ptr<ResultWriter> writer_;
  bool overwrite_;
  std::function<void()> check_inputs_;
  std::size_t kept_rows_ = 0;
  std::atomic<std::size_t> finished_rows_ = 0;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  FaultLog faults_;
  bool closed_ = false;
  Totals totals_;
  std::exception_ptr failure_;
  std::future<ScanReport> keeper_;
};

}  // namespace ringfold
