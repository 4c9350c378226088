// Picks an OpenCL device and opens it, and keeps a broken driver from taking the process down.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "engine/opencl/survey.hpp"

namespace ringfold::opencl {

/// "opencl:0.0 (NVIDIA H200)". All from the bracket on tells devices that round differently apart.
std::string describe(const DeviceInfo& device);
/// Returns the part of that which decides how the device rounds.
std::string model_of(const DeviceInfo& device);

/// The device of that number or, without one, the best that there is. Among equals, `turn` counts
/// round. Throws if it cannot be used.
DeviceInfo open_named_device(std::optional<DeviceNumber> number, std::size_t turn);

/// For `auto`: empty if there is no GPU. Throws if there may be one, but it cannot be used.
std::optional<DeviceInfo> open_any_gpu(std::size_t turn);

}  // namespace ringfold::opencl
