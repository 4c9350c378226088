// The order of a frame's sums in memory.
#pragma once

#include <cstddef>

namespace ringfold {

inline constexpr std::size_t kSignal = 0;
inline constexpr std::size_t kVariance = 1;
inline constexpr std::size_t kNormalization = 2;
inline constexpr std::size_t kSumKinds = 3;

}  // namespace ringfold
