// The order of a pattern's sums in memory.
#pragma once

#include <cstddef>

namespace ringfold {

inline constexpr std::size_t kSignal = 0;
inline constexpr std::size_t kNormalization = 1;
/// The kinds from here on are left out unless they are needed.
inline constexpr std::size_t kVariance = 2;
/// Those that make an intensity and its error.
inline constexpr std::size_t kSumKinds = 3;
inline constexpr std::size_t kCount = 3;
inline constexpr std::size_t kNormalization2 = 4;
inline constexpr std::size_t kAllSumKinds = 5;

}  // namespace ringfold
