// Counts the frames on their way to the sink, and remembers what was wrong with them.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>

#include "engine/sums.hpp"
#include "result/fault_log.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

class Tally final : public Sink {
 public:
  /// `first_row` is where a shard's rows begin in the whole result.
  Tally(Sink& next, std::size_t first_row) : next_(next), faults_(first_row) {}

  void accept(const Batch& batch, const Sums& sums) override;

  [[nodiscard]] std::size_t finished() const { return finished_; }

  /// Once the workers have ended, sets `done`, `missing`, `damaged` and `faults`.
  void fill_in(ScanReport& report) const { faults_.fill_in(report); }

 private:
  Sink& next_;
  std::atomic<std::size_t> finished_{0};
  std::mutex mutex_;
  FaultLog faults_;
};

}  // namespace ringfold
