// --frames: a list of numbers and slices of the inputs' frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ringfold {

/// Says which frame each row has.
class FrameSelection {
 public:
  void add(std::size_t first, std::size_t step, std::size_t count);
  /// Keeps only these rows, and numbers them from 0.
  void keep(std::size_t first_row, std::size_t count);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t frame_of(std::size_t row) const;
  /// Returns the step from each frame to the next, unless there are several.
  [[nodiscard]] std::optional<std::size_t> step() const;

 private:
  struct Run {
    std::size_t first_row;
    std::size_t first;
    std::size_t step;
  };

  std::vector<Run> runs_;
  std::size_t dropped_rows_ = 0;
  std::size_t count_ = 0;
};

class FrameList {
 public:
  /// Everything.
  FrameList() : FrameList(":") {}
  /// Commas stand between numbers and slices. A slice is "START:STOP:STEP" with any part left out.
  /// Negative numbers count from the end.
  explicit FrameList(std::string text);

  /// Keeps the order of the list. Unlike Python, refuses a slice that reaches past the frames there
  /// are.
  [[nodiscard]] FrameSelection select(std::size_t frames) const;

 private:
  struct Slice {
    std::optional<std::int64_t> start;
    std::optional<std::int64_t> stop;
    std::int64_t step = 1;
    bool is_single = false;
  };

  std::string text_;
  std::vector<Slice> slices_;
};

}  // namespace ringfold
