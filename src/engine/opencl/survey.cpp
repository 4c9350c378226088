#include "engine/opencl/survey.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "engine/opencl/device_handles.hpp"
#include "engine/opencl/tuning.hpp"
#include "platform/child_process.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold::opencl {
namespace {

std::string obstacle_of(cl_device_id device) {
  const std::string version = device_text(device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
    return fmt::format("it has {}, and 1.2 is needed", trim(version));
  if (device_property<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE)
    return "its driver says that it is not available";
  if (device_property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE)
    return "its driver has no compiler";
  if (device_property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE)
    return "it is big-endian";
  // Embedded devices may round otherwise, and lack NaN and 64-bit integers.
  if (device_text(device, CL_DEVICE_PROFILE) != "FULL_PROFILE")
    return "it has only OpenCL's embedded profile";
  return {};
}

std::string pci_address_of(cl_device_id device) {
  if (device_text(device, CL_DEVICE_EXTENSIONS).find("cl_khr_pci_bus_info") == std::string::npos)
    return {};
  // That extension's query, which older headers lack.
  constexpr cl_device_info kPciBusInfo = 0x410F;
  const auto [domain, bus, slot, function] =
      device_property<std::array<cl_uint, 4>>(device, kPciBusInfo);
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
}

DeviceInfo describe(DeviceNumber number, cl_platform_id platform, cl_device_id device) {
  const auto type = device_property<cl_device_type>(device, CL_DEVICE_TYPE);
  const char* type_name = (type & CL_DEVICE_TYPE_GPU) != 0 ? "gpu" : "accelerator";
  return {number,
          std::string(trim(device_text(device, CL_DEVICE_NAME))),
          query_text(api().clGetPlatformInfo, platform, cl_platform_info{CL_PLATFORM_NAME}),
          (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu" : type_name,
          pci_address_of(device),
          device_property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
          device_property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE,
          device_property<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
          obstacle_of(device)};
}

std::string to_text(const Survey& survey) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::quoted(survey.obstacle);
  for (const DeviceInfo& info : survey.devices) {
    text << info.number.platform << ' ' << info.number.device << std::quoted(info.name)
         << std::quoted(info.platform) << std::quoted(info.type) << std::quoted(info.pci_address)
         << info.memory_bytes << ' ' << info.shares_host_memory << ' ' << info.has_float64
         << std::quoted(info.obstacle);
  }
  return text.str();
}

Survey from_text(const std::string& content) {
  std::istringstream text(content);
  text.imbue(std::locale::classic());
  Survey survey;
  text >> std::quoted(survey.obstacle);
  for (DeviceInfo info; text >> info.number.platform >> info.number.device >>
                        std::quoted(info.name) >> std::quoted(info.platform) >>
                        std::quoted(info.type) >> std::quoted(info.pci_address) >>
                        info.memory_bytes >> info.shares_host_memory >> info.has_float64 >>
                        std::quoted(info.obstacle);) {
    survey.devices.push_back(info);
  }
  return survey;
}

// ASan does not guard its allocator across a fork, so a child may find it locked for good.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kCanForkAmidThreads = false;
#else
constexpr bool kCanForkAmidThreads = true;
#endif

Survey survey_in_child() {
  try {
    return from_text(
        run_in_child("an OpenCL driver", kListingPatience, [] { return to_text(load_drivers()); }));
  } catch (const Error& error) {
    return {{}, error.what(), true};
  }
}

}  // namespace

std::string name_of(DeviceNumber number) {
  return fmt::format("opencl:{}.{}", number.platform, number.device);
}

Survey survey_devices() {
  try {
    if (is_loaded() || !kCanForkAmidThreads) return load_drivers();
  } catch (const Error& error) {
    return {{}, error.what(), true};
  }
  static const Survey survey = survey_in_child();
  return survey;
}

Survey load_drivers() {
  Survey survey;
  try {
    const std::vector<cl_platform_id> platforms = list_platforms();
    for (std::size_t p = 0; p < platforms.size(); ++p) {
      const std::vector<cl_device_id> devices = list_devices(platforms[p]);
      for (std::size_t d = 0; d < devices.size(); ++d)
        survey.devices.push_back(describe({p, d}, platforms[p], devices[d]));
    }
    if (platforms.empty()) fail("no OpenCL driver is installed, or none can be loaded");
    if (survey.devices.empty()) fail("the OpenCL drivers find no device");
  } catch (const Error& error) {
    return {{}, error.what()};
  }
  return survey;
}

bool any_driver_registered() {
  const auto has_entries = [](const std::string& prefix) {
    std::error_code error;
    return !std::filesystem::is_empty(prefix + "/etc/OpenCL/vendors", error) && !error;
  };
  const char* conda = ::secure_getenv("CONDA_PREFIX");
  return has_entries("") || (conda != nullptr && has_entries(conda)) ||
         ::secure_getenv("OCL_ICD_VENDORS") != nullptr ||
         ::secure_getenv("OCL_ICD_FILENAMES") != nullptr ||
         ::secure_getenv("OPENCL_VENDOR_PATH") != nullptr;
}

std::vector<DeviceInfo> best_devices(const Survey& survey) {
  const auto merit = [](const DeviceInfo& info) {
    if (!info.is_gpu()) return 0;
    return info.shares_host_memory ? 1 : 2;
  };
  std::vector<DeviceInfo> best;
  for (const DeviceInfo& info : survey.devices) {
    if (!info.obstacle.empty()) continue;
    if (!best.empty() && merit(info) > merit(best.front())) best.clear();
    if (best.empty() || merit(info) == merit(best.front())) best.push_back(info);
  }
  return best;
}

}  // namespace ringfold::opencl
