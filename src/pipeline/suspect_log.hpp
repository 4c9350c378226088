// Remembers values that were counted, but look like markers for bad pixels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "input/frame.hpp"

namespace ringfold {

/// The warning for some kSuspect bits.
std::string describe_suspects(std::uint32_t suspects, PixelType type, std::string_view where);

class SuspectLog {
 public:
  /// From any thread. `suspects` are the frame's kSuspect bits.
  void note(const Frame& frame, std::uint32_t suspects);

  /// For when the workers have ended.
  [[nodiscard]] std::optional<std::string> warning() const;

 private:
  std::mutex mutex_;
  std::uint32_t suspects_ = 0;
  std::size_t frames_ = 0;
  std::size_t first_row_ = 0;
  std::string first_place_;
  PixelType type_ = PixelType::uint8;
};

}  // namespace ringfold
