// Counts the frames on their way to the sink, and remembers what was wrong with them.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/sums.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

class Tally final : public Sink {
 public:
  explicit Tally(Sink& next) : next_(next) {}

  void accept(const Batch& batch, const Sums& sums) override;

  [[nodiscard]] std::size_t finished() const { return finished_; }

  // For when the workers have ended:

  /// Sets `integrated`, `missing`, `damaged` and `faults`.
  void fill_in(JobReport& report) const;
  /// About values that were counted, but look like markers for bad pixels.
  [[nodiscard]] std::optional<std::string> suspect_warning() const;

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
  std::atomic<std::size_t> finished_{0};
  std::mutex mutex_;
  std::map<FrameStatus, std::size_t> counts_;
  /// By first row. Only the earliest are kept.
  std::map<std::size_t, Stretch> stretches_;

  std::uint32_t suspects_ = 0;
  std::size_t suspect_frames_ = 0;
  std::size_t first_suspect_row_ = 0;
  std::string first_suspect_place_;
  PixelType suspect_type_ = PixelType::uint8;
};

}  // namespace ringfold
