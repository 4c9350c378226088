// One measurement of speed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace ringfold::profile {

/// Says where the bytes came from, by the system's count of what this process read from storage.
enum class Medium : std::uint8_t { unknown, page_cache, storage, both };

struct Rate {
  /// This counts rows of the result. Pieces of a frame count in part.
  double frames = 0;
  double bytes = 0;
  double seconds = 0;
  std::size_t threads = 0;
  Medium source = Medium::unknown;
  /// If the rate could not be measured, this says why.
  std::string obstacle{};

  [[nodiscard]] bool measured() const { return obstacle.empty() && seconds > 0; }
  [[nodiscard]] double frames_per_second() const { return measured() ? frames / seconds : 0; }
  [[nodiscard]] double bytes_per_second() const { return measured() ? bytes / seconds : 0; }
};

inline Rate not_measured(std::string obstacle) { return {.obstacle = std::move(obstacle)}; }

}  // namespace ringfold::profile
