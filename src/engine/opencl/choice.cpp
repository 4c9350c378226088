#include "engine/opencl/choice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "engine/opencl/opencl_backend.hpp"
#include "platform/fail.hpp"

namespace ringfold::opencl {
namespace {

/// Takes the path of devices without float64 on any device, if the environment says so.
DeviceInfo as_requested(DeviceInfo device) {
  const char* value = ::secure_getenv("RINGFOLD_OPENCL_FLOAT64");
  if (value != nullptr && std::string_view(value) == "0") device.has_float64 = false;
  return device;
}

template <class Open>
void open_or_explain(const DeviceInfo& device, Open open) {
  try {
    open(device);
  } catch (const Error& error) {
    fail("{} cannot be used: {}", describe(device), error.what());
  }
}

}  // namespace

std::string model_of(const DeviceInfo& device) {
  return device.name + (device.has_float64 ? "" : ", without float64");
}

std::string describe(const DeviceInfo& device) {
  return fmt::format("{} ({})", name_of(device.number), model_of(device));
}

DeviceInfo open_named_device(std::optional<DeviceNumber> number, std::size_t turn) {
  Survey survey = survey_devices();
  // A child does not see NVIDIA's devices once its parent has used CUDA, so it only vouches.
  if (!survey.dangerous) survey = load_drivers();
  const std::string request = number ? name_of(*number) : "opencl";
  if (survey.devices.empty()) fail("--device {} cannot be used: {}", request, survey.obstacle);

  const std::vector<DeviceInfo> best = best_devices(survey);
  DeviceInfo device = best.empty() ? survey.devices.front() : best[turn % best.size()];
  if (number) {
    const auto found = std::ranges::find(survey.devices, *number, &DeviceInfo::number);
    if (found == survey.devices.end()) {
      std::vector<std::string> present;
      present.reserve(survey.devices.size());
      for (const DeviceInfo& other : survey.devices) present.push_back(describe(other));
      fail("--device {} cannot be used: this machine has {}", request, fmt::join(present, ", "));
    }
    device = *found;
  }
  device = as_requested(device);
  open_or_explain(device, open_backend);
  return device;
}

std::optional<DeviceInfo> open_any_gpu(std::size_t turn) {
  if (!any_driver_registered()) return std::nullopt;
  const Survey survey = survey_devices();
  if (survey.dangerous) fail("OpenCL cannot be used: {}", survey.obstacle);
  const std::vector<DeviceInfo> best = best_devices(survey);
  if (best.empty() || !best.front().is_gpu()) return std::nullopt;
  open_or_explain(as_requested(best[turn % best.size()]), try_backend);
  const DeviceInfo device = open_named_device(std::nullopt, turn);
  return device.is_gpu() ? std::optional(device) : std::nullopt;
}

}  // namespace ringfold::opencl
