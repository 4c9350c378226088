// Which OpenCL devices there are. Listing them runs every installed driver, sound or not.
#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <vector>

namespace ringfold::opencl {

struct DeviceNumber {
  std::size_t platform = 0;
  std::size_t device = 0;

  auto operator<=>(const DeviceNumber&) const = default;
};

/// "opencl:0.1"
std::string name_of(DeviceNumber number);

struct DeviceInfo {
  DeviceNumber number;
  std::string name;
  std::string platform;
  /// "gpu", "cpu" or "accelerator".
  std::string type;
  /// As in /sys/bus/pci/devices. Empty if the driver does not say.
  std::string pci_address;
  std::size_t memory_bytes = 0;
  bool shares_host_memory = false;
  bool has_float64 = false;
  /// Why the kernels cannot run on it. Empty if they can.
  std::string obstacle;

  [[nodiscard]] bool is_gpu() const { return type == "gpu"; }
};

struct Survey {
  std::vector<DeviceInfo> devices;
  /// Why there are none.
  std::string obstacle;
  /// A driver crashed or hung, so this process must keep away from all of them.
  bool dangerous = false;
};

/// Asks in a child process, once, unless this one uses OpenCL already. Never fails.
Survey survey_devices();

/// Loads the drivers into this process, which only a survey can show to be safe. Never fails.
Survey load_drivers();

/// Whether a driver is named in any of the usual places. It loads nothing.
bool any_driver_registered();

/// The usable devices of the best kind that there is: GPUs with memory of their own, other GPUs,
/// or whatever else.
std::vector<DeviceInfo> best_devices(const Survey& survey);

}  // namespace ringfold::opencl
