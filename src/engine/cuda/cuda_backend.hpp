// NVIDIA GPUs. This header is the same whether or not the build has CUDA.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "engine/gpu/array_device.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold::cuda {

struct DeviceInfo {
  std::string name;
  std::size_t memory_bytes = 0;
  std::string compute_capability;
  /// As in /sys/bus/pci/devices.
  std::string pci_address;
};

struct Survey {
  std::vector<DeviceInfo> devices;
  /// Why there are none.
  std::string obstacle;
  /// Whether there are none although a driver is installed that may have some.
  bool driver_is_unusable = false;
};

/// Never fails: a machine without a driver has no devices.
Survey survey_devices();

/// For the calling thread, from now on.
void select_device(int device);

/// Creates the device's context, which takes a good part of a second.
std::unique_ptr<gpu::Backend> open_backend(int device);

/// One of the survey's devices. It lasts as long as the process.
gpu::ArrayDevice& array_device(int device);

/// Throws if the memory is no GPU's.
int device_holding(const void* memory);

}  // namespace ringfold::cuda
