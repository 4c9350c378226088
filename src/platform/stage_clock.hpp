// Where a worker's time goes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "platform/stopwatch.hpp"

namespace ringfold {

/// `listing`, `link` and `gpu` are spent waiting: for frames to be located, for the bus to take
/// more bytes, and for the kernels.
enum class Stage : std::uint8_t { listing, reading, decoding, integrating, link, gpu, writing };

inline constexpr std::array<std::string_view, 7> kStageNames{
    "listing", "reading", "decoding", "integrating", "link", "gpu", "writing"};

using StageSeconds = std::array<double, kStageNames.size()>;

class StageClock {
 public:
  /// Books the time since the last call.
  void charge(Stage stage) { seconds_.at(static_cast<std::size_t>(stage)) += watch_.lap(); }
  /// Drops the time since the last call.
  void skip() { watch_.lap(); }

  [[nodiscard]] const StageSeconds& seconds() const { return seconds_; }

 private:
  Stopwatch watch_;
  StageSeconds seconds_{};
};

}  // namespace ringfold
