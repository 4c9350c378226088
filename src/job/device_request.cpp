#include "job/device_request.hpp"

#include <algorithm>

#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

std::optional<DeviceRequest> parse_gpu_request(std::string_view device) {
  using enum DeviceRequest::Kind;
  if (device == "cuda") return DeviceRequest{cuda};
  if (device == "opencl") return DeviceRequest{opencl};
  const std::vector<std::string_view> parts = split(device, ':');
  if (parts.size() != 2) return std::nullopt;
  std::vector<int> numbers;
  for (const std::string_view word : split(parts[1], parts[0] == "cuda" ? ',' : '.'))
    numbers.push_back(parse_number<int>(word).value_or(-1));
  if (numbers.empty() || std::ranges::min(numbers) < 0) return std::nullopt;
  if (parts[0] == "cuda") return DeviceRequest{cuda, numbers};
  if (parts[0] != "opencl" || numbers.size() != 2) return std::nullopt;
  const opencl::DeviceNumber number{static_cast<std::size_t>(numbers[0]),
                                    static_cast<std::size_t>(numbers[1])};
  return DeviceRequest{opencl, {}, "auto", number};
}

}  // namespace

DeviceRequest parse_device_request(const std::string& device, const std::string& simd) {
  using enum DeviceRequest::Kind;
  // Naming an instruction set is asking for the CPU.
  if (device == "auto") return {simd == "auto" ? automatic : cpu, {}, simd};
  if (device == "cpu") return {cpu, {}, simd};
  const std::optional<DeviceRequest> request = parse_gpu_request(device);
  if (!request) {
    fail<UsageError>(
        "--device '{}' is not supported; choose from auto, cpu, cuda, cuda:NUMBER[,NUMBER...], "
        "opencl, opencl:PLATFORM.DEVICE",
        device);
  }
  if (simd != "auto")
    fail<UsageError>("--simd is for the CPU, and does not go with --device {}", device);
  return *request;
}

}  // namespace ringfold
