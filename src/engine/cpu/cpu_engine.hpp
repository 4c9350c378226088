// The engine for SIMD threads.
#pragma once

#include <cstddef>
#include <memory>

#include "engine/cpu/kernels.hpp"
#include "engine/engine.hpp"

namespace ringfold {

/// `threads` lay the plan out, and share the memory.
std::unique_ptr<Engine> make_cpu_engine(Reduction reduction, const cpu::Kernels& kernels,
                                        std::size_t threads);

}  // namespace ringfold
