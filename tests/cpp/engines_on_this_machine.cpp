// The CPU engine on each instruction set that this processor has, and CUDA.
#include "engine/cpu/cpu_array_engine.hpp"
#include "engine/cpu/cpu_engine.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "engine/gpu/gpu_engine.hpp"
#include "engine_support.hpp"

namespace ringfold::test {

std::vector<EngineUnderTest> engines_under_test() {
  constexpr std::size_t kCases = 100;
  constexpr std::size_t kLongestSide = 220;
  constexpr std::size_t kMostFrames = 36;
  std::vector<EngineUnderTest> engines;
  for (const cpu::Kernels* kernels : cpu::available_kernels()) {
    engines.push_back(
        {"cpu_" + std::string(kernels->name()), [] { return std::nullopt; },
         [kernels](const Reduction& reduction) { return make_cpu_engine(reduction, *kernels, 2); },
         [kernels](const Reduction& reduction, Scaling scaling) {
           return make_cpu_array_engine(reduction, scaling, *kernels, 3);
         },
         kCases, kLongestSide, kMostFrames});
  }
  const auto no_gpu = [] {
    const cuda::Survey survey = cuda::survey_devices();
    return survey.devices.empty() ? std::optional(survey.obstacle) : std::nullopt;
  };
  engines.push_back({"cuda", no_gpu,
                     [](const Reduction& reduction) {
                       return make_gpu_engine(reduction, cuda::open_backend(0), 2);
                     },
                     [](const Reduction& reduction, Scaling scaling) {
                       return cuda::array_device(0).make_engine(reduction, scaling, 2);
                     },
                     kCases, kLongestSide, kMostFrames});
  return engines;
}

}  // namespace ringfold::test
