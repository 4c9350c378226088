// Cuts a job's frames into batches.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "source/row_source.hpp"

namespace ringfold {

/// To be used from the job's HDF5 thread.
class Batcher {
 public:
  /// Takes the rows that `status` does not mark as done. If no other frames come after them, they
  /// are spread so that a short job keeps every worker busy to its end.
  Batcher(RowSource& source, std::vector<FrameStatus> status, std::size_t most_frames,
          std::size_t workers, bool comes_last);

  /// Empty at the end.
  std::optional<Batch> next();

 private:
  /// The next frame to be done, located. Null at the end.
  Frame* peek();

  RowSource& source_;
  std::vector<FrameStatus> status_;
  std::size_t batch_frames_ = 1;
  std::size_t batch_files_ = 1;
  std::size_t next_row_ = 0;
  std::optional<Frame> upcoming_;
};

}  // namespace ringfold
