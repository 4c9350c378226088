// A result that takes any number of rows, by writing over its earlier ones.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

#include "platform/machine/placement.hpp"
#include "result/writer.hpp"
#include "tools/profile/rate.hpp"

namespace ringfold::profile {

class ScratchResult final : public Sink {
 public:
  /// Keeps the description's outputs, and leaves out its scan. Make it on the job's HDF5 thread.
  ScratchResult(const std::string& path, ResultDescription description);

  /// Gives the batch the next rows. Any thread may call this.
  void assign_rows(Batch& batch);
  void accept(const Batch& batch, const Sums& sums) override;
  /// A failure to write ends the profile, so it is thrown.
  static bool has_failed() { return false; }
  /// Makes all that was written durable, and returns the frames without a fault since last time.
  std::size_t finish();

  [[nodiscard]] std::size_t row_bytes() const;
  /// Returns the first fault that an engine has met, with its place, or else an empty text.
  [[nodiscard]] const std::string& first_fault() const { return first_fault_; }

 private:
  File file_;
  std::unique_ptr<ResultWriter> writer_;
  std::atomic<std::size_t> assigned_rows_ = 0;
  std::atomic<std::size_t> done_frames_ = 0;
  std::mutex mutex_;
  std::string first_fault_;
};

/// Turns made-up sums into rows and stores them, in batches of `batch_frames`.
Rate measure_writing(ScratchResult& result, const Reduction& reduction, std::size_t batch_frames,
                     const std::vector<Seat>& seats, double seconds);

}  // namespace ringfold::profile
