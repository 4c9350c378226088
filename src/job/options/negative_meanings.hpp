// The values of --negatives.
#pragma once

#include <array>

#include "input/value_limits.hpp"
#include "platform/choice.hpp"

namespace ringfold {

inline constexpr auto kNegativeMeanings = std::to_array<Choice<Negatives>>(
    {{"signal", Negatives::signal}, {"markers", Negatives::markers}});

}  // namespace ringfold
