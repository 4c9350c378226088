// Moves the frames from the inputs, through the workers, into the file.
#pragma once

#include <cstddef>
#include <deque>
#include <future>
#include <string>
#include <vector>

#include "result/fault_log.hpp"
#include "tools/compress/encoder_pool.hpp"
#include "tools/stack_writer.hpp"

namespace ringfold {

/// This thread makes all HDF5 calls: it keeps a bounded number of batches with the workers, and
/// writes them in their order, so that the file does not depend on the threads.
class Repacker {
 public:
  /// The arguments outlive it. `report` follows the work, and has its `threads` set already.
  Repacker(FrameSource& source, EncoderPool& pool, std::size_t batch_frames,
           CompressReport& report);

  /// Writes every frame and its status to the file at `path`, which `writer` has open.
  void run(StackWriter& writer, const std::string& path, const JobObserver& observer);

 private:
  /// Counts the memory and the files that frames hold until they have been read.
  struct Load {
    std::size_t open_files = 0;
    std::size_t held_bytes = 0;
  };

  struct Pending {
    std::future<EncodedBatch> batch;
    Load load;
  };

  [[nodiscard]] bool has_room() const;
  void submit_batch();
  void write_oldest(StackWriter& writer);
  void count_faults();

  FrameSource& source_;
  EncoderPool& pool_;
  std::size_t batch_frames_;
  CompressReport& report_;
  std::size_t most_open_files_;
  std::size_t next_row_ = 0;
  std::deque<Pending> pending_;
  Load load_;
  std::vector<FrameStatus> status_;
  FaultLog faults_;
  std::size_t unstored_bytes_ = 0;
};

}  // namespace ringfold
