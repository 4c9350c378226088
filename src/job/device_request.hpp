// What --device and --simd ask for.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/opencl/survey.hpp"

namespace ringfold {

struct DeviceRequest {
  enum class Kind : std::uint8_t { automatic, cpu, cuda, opencl };

  Kind kind = Kind::automatic;
  /// These are the GPUs that were named, of which one may come twice. Without any, GPU 0 is used.
  std::vector<int> cuda_devices{};
  std::string simd = "auto";
  /// Without this, the best OpenCL device is used.
  std::optional<opencl::DeviceNumber> opencl_device = std::nullopt;
  /// Processes that share a machine take equally good OpenCL devices in turn.
  std::size_t opencl_turn = 0;

  [[nodiscard]] int first_gpu() const { return cuda_devices.empty() ? 0 : cuda_devices.front(); }
};

/// Returns the word for it in --device.
inline const char* name_of(DeviceRequest::Kind kind) {
  constexpr std::array kNames{"auto", "cpu", "cuda", "opencl"};
  return kNames.at(static_cast<std::size_t>(kind));
}

DeviceRequest parse_device_request(const std::string& device, const std::string& simd);

}  // namespace ringfold
