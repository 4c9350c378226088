// The CUDA engine on the emulator, which is slow, and so gets small jobs.
#include "engine/cuda/cuda_backend.hpp"
#include "engine/gpu/gpu_engine.hpp"
#include "engine_support.hpp"

namespace ringfold::test {

std::vector<EngineUnderTest> engines_under_test() {
  return {{.name = "emulated_cuda",
           .obstacle = [] { return std::nullopt; },
           .make =
               [](const Reduction& reduction) {
                 return make_gpu_engine(reduction, cuda::open_backend(0), 2);
               },
           .make_for_arrays =
               [](const Reduction& reduction, Scaling scaling) {
                 return cuda::array_device(0).make_engine(reduction, scaling, 2);
               },
           .cases = 16,
           .longest_side = 80,
           .most_frames = 11}};
}

}  // namespace ringfold::test
