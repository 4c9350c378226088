// The CPU engine on each instruction set that this processor has, CUDA and OpenCL.
#include <algorithm>
#include <cstdlib>

#include "engine/cpu/cpu_array_engine.hpp"
#include "engine/cpu/cpu_engine.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "engine/gpu/gpu_engine.hpp"
#include "engine/opencl/opencl_backend.hpp"
#include "engine_support.hpp"

// PoCL and its compiler keep memory until the process ends.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang\n";
}

// GCC 12's leak check crashes if a driver's thread-local block happens to start 16 bytes into a
// page, where it expects a header that glibc no longer writes. It finds leaks without that hook.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "intercept_tls_get_addr=0"; }

namespace ringfold::test {
namespace {

// A case takes ten times as long under the sanitizers, and there are up to eight engines.
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kCases = 24;
#else
constexpr std::size_t kCases = 100;
#endif
constexpr std::size_t kLongestSide = 220;
constexpr std::size_t kMostFrames = 36;

/// The best device of the platform whose name holds RINGFOLD_TEST_OPENCL, or else of any.
std::optional<opencl::DeviceInfo> opencl_device() {
  const char* platform = ::secure_getenv("RINGFOLD_TEST_OPENCL");
  opencl::Survey survey = opencl::load_drivers();
  std::erase_if(survey.devices, [&](const opencl::DeviceInfo& device) {
    return platform != nullptr && device.platform.find(platform) == std::string::npos;
  });
  const std::vector<opencl::DeviceInfo> best = opencl::best_devices(survey);
  if (!best.empty()) return best.front();
  if (platform != nullptr) ADD_FAILURE() << "no OpenCL platform is named like " << platform;
  return std::nullopt;
}

EngineUnderTest opencl_engine(bool float64) {
  return {float64 ? "opencl" : "opencl_float_pairs",
          [float64]() -> std::optional<std::string> {
            const auto device = opencl_device();
            if (!device) return "there is no OpenCL device";
            if (float64 && !device->has_float64) return device->name + " has no float64";
            return std::nullopt;
          },
          [float64](const Reduction& reduction) {
            opencl::DeviceInfo device = opencl_device().value_or(opencl::DeviceInfo());
            device.has_float64 = float64;
            return make_gpu_engine(reduction, opencl::open_backend(device), 2);
          },
          nullptr,
          kCases,
          kLongestSide,
          kMostFrames};
}

}  // namespace

std::vector<EngineUnderTest> engines_under_test() {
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
  for (const bool float64 : {true, false}) engines.push_back(opencl_engine(float64));
  return engines;
}

}  // namespace ringfold::test
