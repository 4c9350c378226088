#include "pipeline/device.hpp"

#include <algorithm>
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
  if (device == "auto") return {simd == "auto" ? automatic : cpu, {0}, simd};
  if (device == "cpu") return {cpu, {0}, simd};

  constexpr std::string_view kNumbered = "cuda:";
  std::vector<int> numbers;
  if (device == "cuda") numbers = {0};
  if (device.starts_with(kNumbered)) {
    for (const std::string_view word :
         split(std::string_view(device).substr(kNumbered.size()), ','))
      numbers.push_back(parse_number<int>(word).value_or(-1));
  }
  if (numbers.empty() || std::ranges::min(numbers) < 0) {
    fail<UsageError>(
        "--device '{}' is not supported; choose from auto, cpu, cuda, cuda:NUMBER[,NUMBER...]",
        device);
  }
  if (simd != "auto")
    fail<UsageError>("--simd is for the CPU, and does not go with --device {}", device);
  return {cuda, numbers, simd};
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
  if (request.kind != DeviceRequest::Kind::cpu) open_gpus(request);
}

void Device::open_gpus(const DeviceRequest& request) {
  const bool named = request.kind == DeviceRequest::Kind::cuda;
  const cuda::Survey survey = cuda::survey_devices();
  if (!named && survey.devices.empty()) return;
  std::string descriptions;
  for (const int number : request.cuda_devices) {
    const std::string description = describe_gpu(number);
    try {
      cuda::open_backend(number);
    } catch (const Error& error) {
      if (named) fail("{} cannot be used: {}", description, error.what());
      warning_ = fmt::format("{} cannot be used, so the CPU is: {}", description, error.what());
      return;
    }
    descriptions += (descriptions.empty() ? "" : ", ") + description;
    pci_addresses_.push_back(survey.devices.at(static_cast<std::size_t>(number)).pci_address);
  }
  gpus_ = request.cuda_devices;
  description_ = descriptions;
  flags_ = "--device cuda";
}

std::vector<std::unique_ptr<gpu::Backend>> Device::open_backends() const {
  std::vector<std::unique_ptr<gpu::Backend>> backends;
  backends.reserve(gpus_.size());
  for (const int number : gpus_) backends.push_back(cuda::open_backend(number));
  return backends;
}

std::vector<std::unique_ptr<Engine>> Device::make_engines(const Reduction& reduction,
                                                          std::size_t threads) const {
  std::vector<std::unique_ptr<Engine>> engines;
  if (gpus_.empty()) engines.push_back(make_cpu_engine(reduction, *kernels_, threads));
  for (auto& backend : open_backends())
    engines.push_back(make_gpu_engine(reduction, std::move(backend), threads));
  return engines;
}

std::vector<Post> Device::post_workers(const std::vector<std::unique_ptr<Engine>>& engines,
                                       const Topology& topology, std::size_t threads) const {
  std::vector<Post> posts;
  std::vector<std::optional<Seat>> near;
  for (std::size_t i = 0; i < engines.size(); ++i) {
    const std::size_t share = (threads + engines.size() - 1 - i) / engines.size();
    posts.resize(posts.size() + engines[i]->worker_count(std::max<std::size_t>(share, 1)),
                 {engines[i].get(), {}});
    // One GPU takes all the readers that it can get, wherever they are.
    near.resize(posts.size(),
                gpus_.size() > 1 ? seat_near(topology, pci_addresses_[i]) : std::nullopt);
  }
  const std::vector<Seat> seats = place_workers(topology, posts.size());
  for (std::size_t i = 0; i < posts.size(); ++i) posts[i].seat = near[i].value_or(seats[i]);
  return posts;
}

}  // namespace ringfold
