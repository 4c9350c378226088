#include "platform/machine/topology.hpp"

#include <hwloc.h>
#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "platform/fail.hpp"
#include "platform/machine/cgroup.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Forks wait for it. A child would otherwise find hwloc's own lock taken for good, and OpenCL
/// drivers that are tried there need that lock too.
std::mutex& hwloc_mutex() {
  static std::mutex mutex;
  static std::once_flag registered;
  std::call_once(registered, [] {
    ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  });
  return mutex;
}

using HwlocTopology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

HwlocTopology load(const std::optional<std::string>& synthetic) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw std::bad_alloc();
  HwlocTopology topology(raw, hwloc_topology_destroy);
  if (synthetic && hwloc_topology_set_synthetic(raw, synthetic->c_str()) != 0) {
    fail("'{}' does not describe a topology", *synthetic);
  }
  // Otherwise hwloc visits each processor in turn, also those outside the affinity mask.
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(raw) != 0) fail("cannot read the processor topology");
  return topology;
}

/// Returns the first object of this type that serves `thread`, if any.
hwloc_obj_t serving(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t thread) {
  return hwloc_get_next_obj_covering_cpuset_by_type(topology, thread->cpuset, type, nullptr);
}

template <class IsAllowed>
Topology describe(hwloc_topology_t topology, IsAllowed is_allowed) {
  Topology result;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); thread != nullptr;
       thread = thread->next_cousin) {
    if (!is_allowed(thread->os_index)) continue;
    const auto index_of = [&](hwloc_obj_type_t type, std::size_t fallback) {
      const hwloc_obj* object = serving(topology, type, thread);
      return object != nullptr ? object->logical_index : fallback;
    };
    const std::size_t node = index_of(HWLOC_OBJ_NUMANODE, 0);
    result.threads.push_back({thread->os_index, index_of(HWLOC_OBJ_CORE, thread->logical_index),
                              index_of(HWLOC_OBJ_L3CACHE, node), node});
    if (hwloc_obj_t package = serving(topology, HWLOC_OBJ_PACKAGE, thread)) {
      const char* model = hwloc_obj_get_info_by_name(package, "CPUModel");
      result.model = trim(model != nullptr ? model : "");
    }
  }
  if (result.threads.empty()) fail("no processor is available to this process");
  return result;
}

}  // namespace

std::size_t Topology::count(std::size_t HardwareThread::* level) const {
  std::set<std::size_t> seen;
  for (const HardwareThread& thread : threads) seen.insert(thread.*level);
  return seen.size();
}

std::size_t Topology::default_workers() const {
  if (!quota_cores) return threads.size();
  return std::clamp<std::size_t>(static_cast<std::size_t>(std::ceil(*quota_cores)), 1,
                                 threads.size());
}

Topology detect_topology() {
  const std::scoped_lock lock(hwloc_mutex());
  const HwlocTopology topology = load(std::nullopt);
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> mask(hwloc_bitmap_alloc(),
                                                                           hwloc_bitmap_free);
  if (hwloc_get_cpubind(topology.get(), mask.get(), HWLOC_CPUBIND_THREAD) != 0)
    hwloc_bitmap_fill(mask.get());
  Topology result = describe(
      topology.get(), [&](unsigned cpu) { return hwloc_bitmap_isset(mask.get(), cpu) != 0; });
  result.quota_cores = cgroup_quota_cores("/proc/self/cgroup", "/sys/fs/cgroup");
  return result;
}

Topology synthetic_topology(const std::string& description,
                            const std::optional<std::set<unsigned>>& allowed_cpus) {
  const std::scoped_lock lock(hwloc_mutex());
  return describe(load(description).get(),
                  [&](unsigned cpu) { return !allowed_cpus || allowed_cpus->contains(cpu); });
}

}  // namespace ringfold
