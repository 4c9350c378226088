// Takes the place of the CUDA backend in a build without nvcc.
#include "engine/cuda/cuda_backend.hpp"
#include "engine/cuda/cuda_encoder.hpp"
#include "ringfold/error.hpp"

namespace ringfold::cuda {

Survey survey_devices() {
  return {{}, "this build has no CUDA support (it needs nvcc 12 or later)"};
}

void select_device(int /*device*/) { throw Error(survey_devices().obstacle); }

std::unique_ptr<gpu::Backend> open_backend(int /*device*/) {
  throw Error(survey_devices().obstacle);
}

gpu::ArrayDevice& array_device(int /*device*/) { throw Error(survey_devices().obstacle); }

std::unique_ptr<ChunkEncoder> make_encoder(int /*device*/, const EncoderLayout& /*layout*/) {
  throw Error(survey_devices().obstacle);
}

int device_holding(const void* /*memory*/) { throw Error(survey_devices().obstacle); }

}  // namespace ringfold::cuda
