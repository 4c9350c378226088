// Settles what the negative values are in frames that are in memory, as a job does for files.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/array_engine.hpp"
#include "screening/frame_sample.hpp"
#include "screening/negatives.hpp"

namespace ringfold {

/// Copies bytes from a GPU. It is null for frames on the host.
using FetchBytes = std::function<void(const void* source, ByteSpan target)>;
/// Runs a task on some engine, and returns its kSuspect bits.
using RunTask = std::function<std::uint32_t(const ArrayTask&)>;

FrameSample sample_array(const FrameArray& frames, const FetchBytes& fetch);

/// Any number of threads may use it at once.
class ArrayScreen {
 public:
  ArrayScreen(const InvalidPixels& invalid, std::vector<std::uint8_t> masked, std::size_t bins,
              std::size_t frame_sums)
      : invalid_(invalid), masked_(std::move(masked)), bins_(bins), frame_sums_(frame_sums) {}

  /// Whether frames of this type have to be looked at.
  [[nodiscard]] bool watches(PixelType type) const;
  /// Refuses negative values that could be either signal or markers. Where pyFAI's meanings hold,
  /// those count, and a warning is returned for what was counted but looks like a marker.
  std::optional<std::string> run(ArrayTask task, const RunTask& run_task,
                                 const FetchBytes& fetch) const;

 private:
  void settle(ArrayTask task, const RunTask& run_task, const FetchBytes& fetch, bool has_run) const;
  void run_frame(const ArrayTask& task, std::size_t index, bool has_seen_markers,
                 const RunTask& run_task, const FetchBytes& fetch) const;

  InvalidPixels invalid_;
  std::vector<std::uint8_t> masked_;
  std::size_t bins_;
  std::size_t frame_sums_;
  /// Whether the latest task had markers, so that the next is best looked at before it is run.
  mutable std::atomic<bool> expects_markers_ = false;
};

}  // namespace ringfold
