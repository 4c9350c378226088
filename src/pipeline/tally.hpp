// Counts the frames on their way to the sink, and remembers what was wrong with them.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/sums.hpp"
#include "pipeline/suspect_log.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

class Tally final : public Sink {
 public:
  /// `first_row` is where a shard's rows begin in the whole result.
  Tally(Sink& next, SuspectLog& suspects, std::size_t first_row)
      : next_(next), suspects_(suspects), first_row_(first_row) {}

  void accept(const Batch& batch, const Sums& sums) override;

  [[nodiscard]] std::size_t finished() const { return finished_; }

  /// Once the workers have ended, sets `done`, `missing`, `damaged` and `faults`.
  void fill_in(ScanReport& report) const;

 private:
  /// Consecutive rows that failed for one reason.
  struct Stretch {
    std::size_t count;
    Fault fault;
    std::string source;
    std::size_t first_index;
    std::size_t last_index;
  };

  void note_fault(const Frame& frame, const Fault& fault);

  Sink& next_;
  SuspectLog& suspects_;
  std::size_t first_row_;
  std::atomic<std::size_t> finished_{0};
  std::mutex mutex_;
  std::map<FrameStatus, std::size_t> counts_;
  /// By first row. Only the earliest are kept.
  std::map<std::size_t, Stretch> stretches_;
};

}  // namespace ringfold
