#include "platform/machine/placement.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <utility>

#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Numbers the members of each container from 0, in the order in which they turn up.
class Ranks {
 public:
  std::size_t of(std::size_t member, std::size_t container) {
    auto& members = containers_[container];
    return members.try_emplace(member, members.size()).first->second;
  }

 private:
  std::map<std::size_t, std::map<std::size_t, std::size_t>> containers_;
};

std::vector<HardwareThread> dealing_order(const Topology& topology) {
  Ranks in_core;
  Ranks in_group;
  Ranks in_node;
  std::multimap<std::array<std::size_t, 4>, HardwareThread> ordered;
  for (const HardwareThread& thread : topology.threads) {
    ordered.insert({{in_core.of(thread.cpu, thread.core), in_group.of(thread.core, thread.l3_group),
                     in_node.of(thread.l3_group, thread.numa_node), thread.numa_node},
                    thread});
  }
  std::vector<HardwareThread> threads;
  threads.reserve(ordered.size());
  for (const auto& entry : ordered) threads.push_back(entry.second);
  return threads;
}

}  // namespace

std::vector<Seat> place_workers(const Topology& topology, std::size_t workers) {
  const std::size_t groups = topology.count(&HardwareThread::l3_group);
  const std::size_t nodes = topology.count(&HardwareThread::numa_node);
  const bool by_group = groups > 1 && workers >= groups;
  const bool by_node = nodes > 1 && workers >= nodes;
  std::vector<Seat> seats(workers);
  if (!by_group && !by_node) return seats;

  const std::vector<HardwareThread> order = dealing_order(topology);
  for (std::size_t worker = 0; worker < workers; ++worker) {
    const HardwareThread& home = order[worker % order.size()];
    if (nodes > 1) seats[worker].numa_node = home.numa_node;
    for (const HardwareThread& thread : topology.threads) {
      if (thread.numa_node == home.numa_node && (!by_group || thread.l3_group == home.l3_group)) {
        seats[worker].cpus.push_back(thread.cpu);
      }
    }
  }
  return seats;
}

std::optional<Seat> seat_near(const Topology& topology, const std::string& pci_address,
                              const std::string& sys_folder) {
  if (topology.count(&HardwareThread::numa_node) < 2) return std::nullopt;
  std::string list;
  std::ifstream(sys_folder + "/bus/pci/devices/" + pci_address + "/local_cpulist") >> list;
  Seat seat;
  for (const std::string_view range : split(list, ',')) {
    const auto first = parse_number<unsigned>(range.substr(0, range.find('-')));
    const auto last = parse_number<unsigned>(range.substr(range.find('-') + 1));
    for (const HardwareThread& thread : topology.threads) {
      if (first && last && thread.cpu >= *first && thread.cpu <= *last)
        seat.cpus.push_back(thread.cpu);
    }
  }
  return seat.cpus.empty() ? std::nullopt : std::optional(seat);
}

void take_seat(const Seat& seat) {
  if (seat.cpus.empty()) return;
  std::vector<cpu_set_t> mask(std::ranges::max(seat.cpus) / CPU_SETSIZE + 1);
  const std::size_t mask_bytes = mask.size() * sizeof(cpu_set_t);
  for (const unsigned cpu : seat.cpus) CPU_SET_S(cpu, mask_bytes, mask.data());
  sched_setaffinity(0, mask_bytes, mask.data());
}

}  // namespace ringfold
