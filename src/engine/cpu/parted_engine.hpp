// Integrates the frames of each geometry by themselves and adds their sums, so that no composite
// frame has to be made.
#pragma once

#include <functional>
#include <memory>

#include "engine/engine.hpp"

namespace ringfold {

/// Tells whether the reduction has parts, and nothing in it needs them together.
bool can_part(const Reduction& reduction);

/// `make` gives the engine for one part. Its workers are done with a batch when they return.
std::unique_ptr<Engine> make_parted_engine(
    Reduction reduction, const std::function<std::unique_ptr<Engine>(Reduction)>& make);

}  // namespace ringfold
