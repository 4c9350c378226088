#include "pipeline/device.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "engine/cpu/cpu_engine.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "engine/gpu/gpu_engine.hpp"

namespace ringfold {

DeviceRequest parse_device_request(const std::string& device, const std::string& simd) {
  using enum DeviceRequest::Kind;
  // Naming an instruction set is asking for the CPU.
  if (device == "auto") return {simd == "auto" ? automatic : cpu, 0, simd};
  if (device == "cpu") return {cpu, 0, simd};

  constexpr std::string_view kNumbered = "cuda:";
  std::optional<int> number;
  if (device == "cuda") number = 0;
  if (device.starts_with(kNumbered))
    number = parse_number<int>(std::string_view(device).substr(kNumbered.size()));
  if (!number || *number < 0) {
    fail<UsageError>("--device '{}' is not supported; choose from auto, cpu, cuda, cuda:NUMBER",
                     device);
  }
  if (simd != "auto")
    fail<UsageError>("--simd is for the CPU, and does not go with --device {}", device);
  return {cuda, *number, simd};
}

std::string describe_gpu(int number) {
  const cuda::Survey survey = cuda::survey_devices();
  if (survey.devices.empty()) fail("--device cuda cannot be used: {}", survey.obstacle);
  if (std::cmp_greater_equal(number, survey.devices.size())) {
    fail("--device cuda:{} cannot be used: this machine has {}", number,
         count_of(survey.devices.size(), "GPU"));
  }
  return fmt::format("cuda:{} ({})", number, survey.devices[static_cast<std::size_t>(number)].name);
}

Device::Device(const DeviceRequest& request) : kernels_(&cpu::choose_kernels(request.simd)) {
  description_ = fmt::format("cpu ({})", kernels_->name());
  flags_ = fmt::format("--device cpu --simd {}", kernels_->name());
  if (request.kind != DeviceRequest::Kind::cpu) open_gpu(request);
}

void Device::open_gpu(const DeviceRequest& request) {
  const bool named = request.kind == DeviceRequest::Kind::cuda;
  if (!named && cuda::survey_devices().devices.empty()) return;
  const std::string description = describe_gpu(request.cuda_device);
  try {
    backend_ = cuda::open_backend(request.cuda_device);
    description_ = description;
    flags_ = "--device cuda";
  } catch (const Error& error) {
    if (named) fail("{} cannot be used: {}", description, error.what());
    warning_ = fmt::format("{} cannot be used, so the CPU is: {}", description, error.what());
  }
}

std::unique_ptr<Engine> Device::make_engine(Reduction reduction, std::size_t threads) {
  if (backend_) return make_gpu_engine(std::move(reduction), std::move(backend_), threads);
  return make_cpu_engine(std::move(reduction), *kernels_, threads);
}

}  // namespace ringfold
