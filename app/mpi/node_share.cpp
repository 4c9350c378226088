#include "mpi/node_share.hpp"

#include <algorithm>
#include <numeric>

#include "engine/cuda/cuda_backend.hpp"
#include "machine/topology.hpp"

namespace ringfold::mpi {

void take_share_of_node(const Ranks& ranks, Settings& settings) {
  const Topology topology = detect_topology();
  Message own{{"host", ranks.host()}, {"cpus", Message::array()}};
  for (const HardwareThread& thread : topology.threads) own["cpus"].push_back(thread.cpu);
  const std::vector<Message> all = ranks.exchange(own);
  const auto is_here = [&](const Message& other) { return other["host"] == own["host"]; };
  const auto place =
      static_cast<std::size_t>(std::ranges::count_if(std::span(all).first(ranks.rank()), is_here));

  if (!settings.options.threads) {
    const auto sharers = static_cast<std::size_t>(std::ranges::count(all, own));
    settings.options.threads = std::max<std::size_t>(topology.default_workers() / sharers, 1);
  }
  using enum DeviceRequest::Kind;
  settings.device.opencl_turn = place;
  if (settings.device.kind == cpu || settings.device.kind == opencl ||
      std::ranges::count_if(all, is_here) == 1) {
    return;
  }
  std::vector<int>& gpus = settings.device.cuda_devices;
  if (!settings.options.device.value_or("").starts_with("cuda:")) {
    gpus.resize(std::max<std::size_t>(cuda::survey_devices().devices.size(), 1));
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  gpus = {gpus[place % gpus.size()]};
}

}  // namespace ringfold::mpi
