// Cuts the rows of files into batches.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "source/file_rows.hpp"
#include "source/source.hpp"

namespace ringfold {

/// Only the job's HDF5 thread may use it.
class Batcher {
 public:
  /// Takes the rows that the demand's status does not mark as done.
  Batcher(FileRows& source, const Demand& demand);

  /// Returns nothing at the end.
  std::optional<Batch> next();

 private:
  /// Locates the next frame that is to be done. Returns null at the end.
  Frame* peek();

  FileRows& source_;
  std::vector<FrameStatus> status_;
  std::size_t batch_frames_ = 1;
  std::size_t batch_files_ = 1;
  std::size_t next_row_ = 0;
  std::optional<Frame> upcoming_;
};

}  // namespace ringfold
