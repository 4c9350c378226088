#include "run/device.hpp"

#include <algorithm>
#include <utility>

#include "engine/cpu/cpu_engine.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "engine/gpu/gpu_engine.hpp"
#include "engine/opencl/choice.hpp"
#include "engine/opencl/opencl_backend.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {

std::string describe_gpu(int number) {
  const cuda::Survey survey = cuda::survey_devices();
  if (survey.devices.empty()) fail("--device cuda cannot be used: {}", survey.obstacle);
  if (std::cmp_greater_equal(number, survey.devices.size())) {
    fail("--device cuda:{} cannot be used: this machine has {}", number,
         count_of(survey.devices.size(), "GPU"));
  }
  return fmt::format("cuda:{} ({})", number, survey.devices[static_cast<std::size_t>(number)].name);
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Kernels* kernels : cpu::available_kernels()) names.emplace_back(kernels->name());
  return names;
}

std::string Rounding::in_words() const {
  return model.empty() ? name_of(kind) : fmt::format("{} ({})", name_of(kind), model);
}

std::string Rounding::flags() const {
  return kind == DeviceRequest::Kind::cpu ? "--device cpu --simd " + model
                                          : "--device " + in_words();
}

Device::Device(const DeviceRequest& request) : kernels_(&cpu::choose_kernels(request.simd)) {
  description_ = fmt::format("cpu ({})", kernels_->name());
  rounding_ = {DeviceRequest::Kind::cpu, std::string(kernels_->name())};
  if (request.kind == DeviceRequest::Kind::cuda) open_cuda(request);
  if (request.kind == DeviceRequest::Kind::opencl) open_opencl(request);
  if (request.kind == DeviceRequest::Kind::automatic) open_any_gpu(request);
}

void Device::open_cuda(const DeviceRequest& request) {
  const cuda::Survey survey = cuda::survey_devices();
  std::string descriptions;
  std::vector<std::string> addresses;
  const std::vector<int> numbers =
      request.cuda_devices.empty() ? std::vector{0} : request.cuda_devices;
  for (const int number : numbers) {
    const std::string description = describe_gpu(number);
    try {
      cuda::open_backend(number);
    } catch (const Error& error) {
      fail("{} cannot be used: {}", description, error.what());
    }
    descriptions += (descriptions.empty() ? "" : ", ") + description;
    addresses.push_back(survey.devices.at(static_cast<std::size_t>(number)).pci_address);
  }
  gpus_ = numbers;
  pci_addresses_ = addresses;
  description_ = descriptions;
  rounding_ = {DeviceRequest::Kind::cuda, ""};
}

void Device::open_opencl(const DeviceRequest& request) {
  opencl_ = request.kind == DeviceRequest::Kind::opencl
                ? opencl::open_named_device(request.opencl_device, request.opencl_turn)
                : opencl::open_any_gpu(request.opencl_turn);
  if (!opencl_) return;
  pci_addresses_ = {opencl_->pci_address};
  description_ = opencl::describe(*opencl_);
  rounding_ = {DeviceRequest::Kind::opencl, opencl::model_of(*opencl_)};
}

void Device::open_any_gpu(const DeviceRequest& request) {
  std::string obstacles;
  const auto attempt = [&](void (Device::*open)(const DeviceRequest&)) {
    try {
      (this->*open)(request);
    } catch (const Error& error) {
      obstacles += fmt::format("{}; ", error.what());
    }
  };
  const cuda::Survey survey = cuda::survey_devices();
  if (survey.driver_is_unusable)
    obstacles = fmt::format("CUDA cannot be used: {}; ", survey.obstacle);
  if (!survey.devices.empty()) attempt(&Device::open_cuda);
  if (gpus_.empty()) attempt(&Device::open_opencl);
  if (!obstacles.empty()) warning_ = fmt::format("{}the job runs on {}", obstacles, description_);
}

std::vector<std::unique_ptr<gpu::Backend>> Device::open_backends() const {
  std::vector<std::unique_ptr<gpu::Backend>> backends;
  backends.reserve(gpus_.size());
  for (const int number : gpus_) backends.push_back(cuda::open_backend(number));
  if (opencl_) backends.push_back(opencl::open_backend(*opencl_));
  return backends;
}

std::vector<std::unique_ptr<Engine>> Device::make_engines(const Reduction& reduction,
                                                          std::size_t threads) const {
  std::vector<std::unique_ptr<Engine>> engines;
  if (gpus_.empty() && !opencl_) engines.push_back(make_cpu_engine(reduction, *kernels_, threads));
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
