// A partial file whose number of rows is not known yet.
//
// Rows are written by offset, so the file cannot grow. It has room to spare, and when that is used
// up a larger one takes its name. Readers always find a valid file.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "result/output_file.hpp"
#include "result/row_writer.hpp"

namespace ringfold {

class LiveResult final : public Sink {
 public:
  explicit LiveResult(const std::string& path) : output_(path) {}

  [[nodiscard]] OutputFile& output() { return output_; }
  /// 0 before the first `replace`.
  [[nodiscard]] std::size_t room() const { return description_.rows; }
  /// Each row is pending or done, since what cannot be read now may be readable later.
  [[nodiscard]] const std::vector<FrameStatus>& status() const { return status_; }
  /// Of any row, without waiting for a checkpoint.
  [[nodiscard]] std::size_t rows_written() const { return rows_written_; }

  /// Whether the row was made of this very chunk and monitor. A compressed chunk appears whole or
  /// not at all, whereas other storage may have been read while it was being filled.
  [[nodiscard]] bool is_from(const Frame& frame, const Scan& scan) const;
  [[nodiscard]] bool has_only_whole_chunks() const;

  // While no worker is at it:

  /// Lays out a new file, with the rows that `kept` marks as done.
  void replace(ResultDescription description, std::vector<FrameStatus> kept);
  void set_monitor(const std::optional<Counter>& monitor);

  void accept(const Batch& batch, const Sums& sums) override;
  void checkpoint() { writer_->checkpoint(); }

 private:
  OutputFile output_;
  ResultDescription description_;
  ResultLayout layout_;
  std::unique_ptr<RowWriter> writer_;
  std::vector<FrameStatus> status_;
  /// For each row, a hash of what it was made of, or 0.
  std::vector<std::size_t> origins_;
  std::atomic<std::size_t> rows_written_ = 0;
};

}  // namespace ringfold
