// ringfold devices
#include "commands.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "engine/opencl/survey.hpp"
#include "platform/machine/topology.hpp"
#include "print_facts.hpp"

namespace ringfold::app {
namespace {

Facts list_opencl_devices() {
  const opencl::Survey survey = opencl::survey_devices();
  Facts devices = Facts::array();
  for (const opencl::DeviceInfo& device : survey.devices) {
    devices.push_back(
        {{"device", name_of(device.number)},
         {"name", device.name},
         {"platform", device.platform},
         {"type", device.type},
         {"memory_mib", device.memory_bytes >> 20},
         {"float64", device.has_float64},
         {"unavailable", device.obstacle.empty() ? Facts() : Facts(device.obstacle)}});
  }
  return {{"devices", devices},
          {"unavailable", devices.empty() ? Facts(survey.obstacle) : Facts()}};
}

}  // namespace

int run(const DevicesCommand& command) {
  const Topology topology = detect_topology();
  Facts targets = Facts::array();
  for (const cpu::Kernels* kernels : cpu::available_kernels()) targets.push_back(kernels->name());

  // First, because it forks, which NVIDIA's driver does not survive once CUDA has started it.
  const Facts opencl_devices = list_opencl_devices();
  const cuda::Survey survey = cuda::survey_devices();
  Facts gpus = Facts::array();
  for (const cuda::DeviceInfo& device : survey.devices) {
    gpus.push_back({{"device", "cuda:" + std::to_string(gpus.size())},
                    {"name", device.name},
                    {"memory_mib", device.memory_bytes >> 20},
                    {"compute_capability", device.compute_capability}});
  }

  print_facts(
      {{"cpu",
        {{"model", topology.model},
         {"hardware_threads", topology.threads.size()},
         {"cores", topology.count(&HardwareThread::core)},
         {"l3_groups", topology.count(&HardwareThread::l3_group)},
         {"numa_nodes", topology.count(&HardwareThread::numa_node)},
         {"quota_cores", topology.quota_cores ? Facts(*topology.quota_cores) : Facts()},
         {"default_threads", topology.default_workers()},
         {"simd", targets}}},
       {"cuda",
        {{"devices", gpus}, {"unavailable", gpus.empty() ? Facts(survey.obstacle) : Facts()}}},
       {"opencl", opencl_devices}},
      command.json);
  return kSuccess;
}

}  // namespace ringfold::app
