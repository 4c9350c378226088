// Guesses what a mistyped name was meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringfold {

/// Returns "; did you mean NAME?", or an empty text if no known name is near. Letter case does not
/// count, and a name that begins with at least half of what was typed is near.
std::string suggestion(std::string_view typed, const std::vector<std::string>& known);

}  // namespace ringfold
