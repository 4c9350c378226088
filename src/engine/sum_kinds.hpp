// The order of a pattern's sums in memory.
#pragma once

#include <cstddef>

namespace ringfold {

inline constexpr std::size_t kSignal = 0;
inline constexpr std::size_t kNormalization = 1;
/// Last, so that it can be left out.
inline constexpr std::size_t kVariance = 2;
inline constexpr std::size_t kSumKinds = 3;

}  // namespace ringfold
