#include "mpi/node_share.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/cuda/cuda_backend.hpp"
#include "mpi/binding.hpp"
#include "platform/fail.hpp"
#include "platform/machine/topology.hpp"
#include "run/device.hpp"

namespace ringfold::mpi {

void take_share_of_node(const Ranks& ranks, Settings& settings) {
  if (!settings.options.threads) undo_wasteful_binding(ranks);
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
  if (gpus.empty()) {
    gpus.resize(std::max<std::size_t>(cuda::survey_devices().devices.size(), 1));
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  gpus = {gpus[place % gpus.size()]};
}

std::optional<std::string> agree_on_device(const Ranks& ranks, Settings& settings) {
  using enum DeviceRequest::Kind;
  DeviceRequest& request = settings.device;
  if ((request.kind != automatic && request.kind != cpu) || request.simd != "auto") {
    // The others wait for this rank's message, and would take its next one for that.
    static_cast<void>(ranks.exchange(Message()));
    return std::nullopt;
  }
  const Device device(request);
  std::set<std::string> kinds;
  std::vector<std::string> common = instruction_sets();
  for (const Message& other :
       ranks.exchange({{"kind", device.rounding().in_words()}, {"sets", common}})) {
    if (other.is_null()) continue;
    kinds.insert(other["kind"].get<std::string>());
    const auto own = other["sets"].get<std::set<std::string>>();
    std::erase_if(common, [&](const std::string& name) { return !own.contains(name); });
  }
  if (kinds.size() == 1) return std::nullopt;
  if (common.empty()) fail("the ranks' processors have no instruction set in common");
  request = {cpu, {}, common.front()};
  return fmt::format("{}the ranks have {}, which round differently, so all run on cpu ({})",
                     device.warning() ? *device.warning() + "; " : "", fmt::join(kinds, " and "),
                     request.simd);
}

}  // namespace ringfold::mpi
