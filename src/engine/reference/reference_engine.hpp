// The engine that judges the others: one pixel at a time, in float64.
#pragma once

#include <memory>

#include "engine/engine.hpp"

namespace ringfold {

std::unique_ptr<Engine> make_reference_engine(Reduction reduction);

}  // namespace ringfold
