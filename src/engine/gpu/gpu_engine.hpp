// The host side of every GPU engine: each worker reads, sends and collects its own batches.
#pragma once

#include <cstddef>
#include <memory>

#include "engine/engine.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold {

/// `threads` is for laying the plan out.
std::unique_ptr<Engine> make_gpu_engine(Reduction reduction, std::unique_ptr<gpu::Backend> backend,
                                        std::size_t threads);

}  // namespace ringfold
