// The only writer of a result.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "result/product.hpp"

namespace ringfold {

/// It is made on the job's HDF5 thread. After that, any thread may write rows.
class ResultWriter final : public Sink {
 public:
  /// Goes on with a result that is laid out. `file` is open at `path`, and outlives the writer.
  ResultWriter(const std::string& path, const File& file, ResultDescription description);
  /// Lays the result out first, with every row pending. Only a RAM disk gains by more `threads`.
  static std::unique_ptr<ResultWriter> lay_out(const std::string& path, const File& file,
                                               ResultDescription description,
                                               std::size_t threads = 1);

  [[nodiscard]] const ResultDescription& description() const { return description_; }
  /// Returns each row's status as of the last checkpoint.
  [[nodiscard]] const std::vector<FrameStatus>& status() const { return status_; }
  [[nodiscard]] bool needs_totals() const;

  void accept(const Batch& batch, const Sums& sums) override;
  /// Takes another result's rows from its first on, apart from those that `status` calls pending.
  void copy_rows(const ResultReader& from, std::span<const FrameStatus> status,
                 std::size_t first_row);
  /// Makes the rows written so far durable, and only then records their status. A row that is
  /// marked as done therefore survives a power cut. One thread at a time may call this.
  void checkpoint();
  /// Writes what is known only once all rows are there.
  void finish(const Totals& totals);

 private:
  const File& file_;
  ResultDescription description_;
  std::vector<std::unique_ptr<Filler>> fillers_;
  std::vector<FrameStatus> status_;
  std::mutex mutex_;
  std::vector<std::pair<std::size_t, FrameStatus>> unrecorded_;
};

}  // namespace ringfold
