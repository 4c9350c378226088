// The values of --negatives.
#pragma once

#include <array>

#include "base/choice.hpp"
#include "input/value_limits.hpp"

namespace ringfold {

inline constexpr auto kNegativeMeanings = std::to_array<Choice<Negatives>>(
    {{"signal", Negatives::signal}, {"markers", Negatives::markers}});

}  // namespace ringfold
