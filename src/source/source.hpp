// A Source hands out rows: from files, from an array, or from whatever else has frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "input/frame.hpp"

namespace ringfold {

/// Says what the loop asks of a Source.
struct Demand {
  /// Rows that are marked as done are not wanted.
  std::span<const FrameStatus> status;
  std::size_t batch_frames = 1;
  std::size_t workers = 1;
  /// No other rows follow these, so they should keep every worker busy to the end.
  bool comes_last = true;
};

enum class Pause : std::uint8_t {
  /// More rows may come. A source that is finished never says this.
  later,
  end,
};

using Step = std::variant<Batch, Pause>;

class Source {
 public:
  virtual ~Source() = default;
  virtual Step next(const Demand& demand) = 0;
};

}  // namespace ringfold
