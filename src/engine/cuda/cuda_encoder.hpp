// Bitshuffle-LZ4 encoded on an NVIDIA GPU. This header is the same whether or not the build has
// CUDA.
#pragma once

#include <memory>

#include "codec/chunk_encoder.hpp"

namespace ringfold::cuda {

/// Each has a stream of its own, so that one's copies overlap another's kernels.
/// Only after `survey_devices`.
std::unique_ptr<ChunkEncoder> make_encoder(int device, const EncoderLayout& layout);

}  // namespace ringfold::cuda
