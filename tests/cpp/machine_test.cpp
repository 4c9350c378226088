#include <sched.h>

#include <map>
#include <thread>

#include "platform/child_process.hpp"
#include "platform/machine/cgroup.hpp"
#include "platform/machine/placement.hpp"
#include "support.hpp"

namespace ringfold::test {
namespace {

using testing::Each;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

/// Two sockets of 32 cores, in L3 groups of 8, with two hardware threads a core.
constexpr const char* kTwoSockets = "package:2 [numa] l3:4 core:8 pu:2";

/// How many workers share each set of processors.
std::map<std::vector<unsigned>, int> crowding(const std::vector<Seat>& seats) {
  std::map<std::vector<unsigned>, int> workers;
  for (const Seat& seat : seats) ++workers[seat.cpus];
  return workers;
}

TEST(Topology, CountsEachLevel) {
  const Topology topology = synthetic_topology(kTwoSockets);
  EXPECT_EQ(topology.count(&HardwareThread::core), 64);
  EXPECT_EQ(topology.count(&HardwareThread::l3_group), 8);
  EXPECT_EQ(topology.count(&HardwareThread::numa_node), 2);
  EXPECT_EQ(topology.default_workers(), 128);
}

TEST(Topology, TheQuotaLimitsTheWorkers) {
  Topology topology = synthetic_topology(kTwoSockets);
  for (const auto& [quota, workers] :
       std::map<double, std::size_t>{{0.1, 1}, {2.5, 3}, {16, 16}, {500, 128}}) {
    topology.quota_cores = quota;
    EXPECT_EQ(topology.default_workers(), workers);
  }
}

TEST(Placement, ReadersSitOnTheAllowedProcessorsNearTheirGpu) {
  const TemporaryFolder sys;
  sys.write("bus/pci/devices/0000:c1:00.0/local_cpulist", "64-66,100\n");
  const auto near = [&](const Topology& topology, const char* address) {
    return seat_near(topology, address, sys / "").value_or(Seat{}).cpus;
  };
  const Topology some = synthetic_topology(kTwoSockets, std::set{0U, 65U, 66U, 67U, 100U});
  EXPECT_THAT(near(some, "0000:c1:00.0"), testing::ElementsAre(65, 66, 100));
  EXPECT_THAT(near(some, "0000:01:00.0"), IsEmpty());
  EXPECT_THAT(near(synthetic_topology(kTwoSockets, std::set{0U, 67U}), "0000:c1:00.0"), IsEmpty());
}

TEST(Topology, CanBeReadInAChildWhileAnotherThreadOfTheParentReadsIt) {
  const auto count = [] { return std::to_string(detect_topology().threads.size()); };
  const std::string due = count();
  const std::jthread reader([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(100)))
      count();
  });
  for (int i = 0; i < 40; ++i)
    ASSERT_EQ(run_in_child("hwloc", std::chrono::seconds(60), count), due);
}

TEST(Topology, FollowsTheAffinityMask) {
  const unsigned cpu = detect_topology().threads.back().cpu;
  std::thread([&] {
    take_seat({{cpu}, std::nullopt});
    EXPECT_EQ(sched_getcpu(), cpu);
    EXPECT_THAT(detect_topology().threads,
                testing::ElementsAre(testing::Field(&HardwareThread::cpu, cpu)));
  }).join();
}

TEST(Placement, FillsEveryL3GroupEvenly) {
  const Topology topology = synthetic_topology(kTwoSockets);
  for (const int workers : {8, 64, 128, 256}) {
    const std::vector<Seat> seats = place_workers(topology, static_cast<std::size_t>(workers));
    EXPECT_THAT(crowding(seats), testing::AllOf(SizeIs(8), Each(Pair(SizeIs(16), workers / 8))));
    for (const Seat& seat : seats) {
      EXPECT_EQ(seat.cpus.front() / 16, seat.cpus.back() / 16);
      EXPECT_EQ(seat.numa_node, seat.cpus.front() / 64);
    }
  }
}

TEST(Placement, FewWorkersGetANodeEachAndOneIsLeftFree) {
  const Topology topology = synthetic_topology(kTwoSockets);
  EXPECT_THAT(crowding(place_workers(topology, 4)),
              testing::AllOf(SizeIs(2), Each(Pair(SizeIs(64), 2))));
  const Seat alone = place_workers(topology, 1).front();
  EXPECT_THAT(alone.cpus, IsEmpty());
  EXPECT_EQ(alone.numa_node, std::nullopt);
}

TEST(Placement, StaysInsideAnUnevenMaskAndTakesCoresBeforeSiblings) {
  // Three cores of one group, and one core of another on the second socket.
  const Topology topology =
      synthetic_topology(kTwoSockets, std::set<unsigned>{0, 1, 2, 3, 4, 5, 100, 101});
  const std::vector<unsigned> large{0, 1, 2, 3, 4, 5};
  const std::vector<unsigned> small{100, 101};
  EXPECT_THAT(crowding(place_workers(topology, 4)),
              testing::ElementsAre(Pair(large, 3), Pair(small, 1)));
  EXPECT_THAT(crowding(place_workers(topology, 8)),
              testing::ElementsAre(Pair(large, 6), Pair(small, 2)));
}

TEST(Placement, PinsNothingOnAUniformMachine) {
  EXPECT_THAT(crowding(place_workers(synthetic_topology("package:1 l3:1 core:8 pu:2"), 16)),
              testing::ElementsAre(Pair(IsEmpty(), 16)));
}

TEST(Cgroup, TakesTheTightestQuotaAlongThePath) {
  const TemporaryFolder folder;
  folder.write("self", "0::/jobs/one/step\n");
  folder.write("mount/jobs/one/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_quota_cores(folder / "self", folder / "mount"), std::nullopt);
  folder.write("mount/jobs/one/cpu.max", "800000 100000\n");
  folder.write("mount/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_quota_cores(folder / "self", folder / "mount"), 2.5);
}

TEST(Cgroup, ReadsTheTightestLimitOnMemoryInBothVersions) {
  const TemporaryFolder folder;
  folder.write("self", "0::/jobs/one\n");
  folder.write("mount/jobs/one/memory.max", "max\n");
  EXPECT_EQ(cgroup_memory_bytes(folder / "self", folder / "mount"), std::nullopt);
  folder.write("mount/jobs/memory.max", "8589934592\n");
  EXPECT_EQ(cgroup_memory_bytes(folder / "self", folder / "mount"), 0x1p33);
  folder.write("self", "4:memory:/jobs\n");
  folder.write("mount/memory/jobs/memory.limit_in_bytes", "1073741824\n");
  EXPECT_EQ(cgroup_memory_bytes(folder / "self", folder / "mount"), 0x1p30);
}

TEST(Cgroup, ReadsVersion1InAContainerThatHidesThePath) {
  const TemporaryFolder folder;
  folder.write("self", "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  folder.write("mount/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  folder.write("mount/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_quota_cores(folder / "self", folder / "mount"), std::nullopt);
  folder.write("mount/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  EXPECT_EQ(cgroup_quota_cores(folder / "self", folder / "mount"), 4);
}

}  // namespace
}  // namespace ringfold::test
