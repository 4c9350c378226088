// --frames: a slice of the inputs' frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace ringfold {

struct FrameSelection {
  std::size_t first = 0;
  std::size_t step = 1;
  std::size_t count = 0;

  [[nodiscard]] std::size_t frame_of(std::size_t row) const { return first + row * step; }
};

class FrameSlice {
 public:
  /// Everything.
  FrameSlice() = default;
  /// "START:STOP:STEP" with any part left out, or one number. Negative numbers count from the end.
  explicit FrameSlice(std::string text);

  /// Unlike Python, refuses a slice that reaches past the frames there are.
  [[nodiscard]] FrameSelection select(std::size_t frames) const;

 private:
  std::string text_;
  std::optional<std::int64_t> start_;
  std::optional<std::int64_t> stop_;
  std::int64_t step_ = 1;
  bool single_ = false;
};

}  // namespace ringfold
