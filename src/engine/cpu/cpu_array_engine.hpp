// Frames in memory, on the CPU. No thread outlives a call, so it survives a fork.
#pragma once

#include <cstddef>
#include <memory>

#include "engine/array_engine.hpp"
#include "engine/cpu/kernels.hpp"

namespace ringfold {

/// `reduction` has one pattern.
std::unique_ptr<ArrayEngine> make_cpu_array_engine(Reduction reduction, Scaling scaling,
                                                   const cpu::Kernels& kernels,
                                                   std::size_t threads);

}  // namespace ringfold
