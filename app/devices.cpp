// ringfold devices
#include "commands.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "machine/topology.hpp"
#include "print_facts.hpp"

namespace ringfold::app {

int run(const DevicesCommand& command) {
  const Topology topology = detect_topology();
  Facts targets = Facts::array();
  for (const cpu::Kernels* kernels : cpu::available_kernels()) targets.push_back(kernels->name());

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
        {{"devices", gpus}, {"unavailable", gpus.empty() ? Facts(survey.obstacle) : Facts()}}}},
      command.json);
  return kSuccess;
}

}  // namespace ringfold::app
