// Records a job's progress in its output once a second, on a thread of its own.
#pragma once

#include <future>
#include <stop_token>

#include "output/row_writer.hpp"

namespace ringfold {

class Checkpoints {
 public:
  explicit Checkpoints(RowWriter& writer);
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;
  ~Checkpoints() { stop_.request_stop(); }

  /// Throws if a checkpoint has failed.
  void check();
  /// Makes a last one, with all that has been written.
  void finish();

 private:
  RowWriter& writer_;
  std::stop_source stop_;
  std::future<void> thread_;
};

}  // namespace ringfold
