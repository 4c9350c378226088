// Counts frames by their status, and says in a few lines which were lost and why.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "input/frame.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

[[noreturn]] void fail_unreadable(const std::vector<std::string>& faults);

/// Sets the report's `frames`, `done`, `missing` and `damaged`.
void count_rows(std::span<const FrameStatus> status, ScanReport& report);

class FaultLog {
 public:
  /// `first_row` is where a shard's rows begin in the whole result.
  explicit FaultLog(std::size_t first_row = 0) : first_row_(first_row) {}

  /// Call it once for each frame, in any order.
  void note(const Frame& frame);

  /// Sets `done`, `missing`, `damaged` and `faults`.
  void fill_in(ScanReport& report) const;

 private:
  /// Holds consecutive rows that failed for one reason.
  struct Stretch {
    std::size_t count;
    Fault fault;
    std::string source;
    std::size_t first_index;
    std::size_t last_index;
  };

  void note_fault(const Frame& frame, const Fault& fault);

  std::size_t first_row_;
  std::map<FrameStatus, std::size_t> counts_;
  /// The key is the first row. Only the earliest stretches are kept.
  std::map<std::size_t, Stretch> stretches_;
};

}  // namespace ringfold
