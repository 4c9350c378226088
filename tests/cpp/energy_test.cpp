// The counters, against a made-up powercap folder and a fake NVML, and the sums over them.
#include "platform/machine/energy_counter.hpp"
#include "platform/machine/energy_meter.hpp"
#include "support.hpp"

namespace ringfold::test {
namespace {

using testing::HasSubstr;

constexpr const char* kWorkingGpu = "0000:00:00.0";

class Powercap : public testing::Test {
 protected:
  void add_zone(const std::string& zone, const std::string& name, std::uint64_t microjoules) const {
    folder_.write(zone + "/name", name + "\n");
    folder_.write(zone + "/max_energy_range_uj", "100000000\n");
    set(zone, microjoules);
  }
  void set(const std::string& zone, std::uint64_t microjoules) const {
    folder_.write(zone + "/energy_uj", std::to_string(microjoules) + "\n");
  }
  [[nodiscard]] std::unique_ptr<EnergyCounter> open() const { return open_rapl(folder_ / ""); }

  TemporaryFolder folder_;
};

TEST_F(Powercap, CountsPackagesAndMemoryOnce) {
  const std::vector<std::pair<std::string, std::string>> zones{
      {"intel-rapl:0", "package-0"}, {"intel-rapl:1", "package-1"},
      {"intel-rapl:0:1", "dram"},    {"intel-rapl:0:0", "core"},
      {"intel-rapl:2", "psys"},      {"intel-rapl-mmio:0", "package-0"}};
  for (const auto& [zone, name] : zones) add_zone(zone, name, 500'000);
  folder_.write("intel-rapl/enabled", "1\n");
  const auto counter = open();
  for (std::size_t i = 0; i < zones.size(); ++i) set(zones[i].first, 500'000 + (1'000'000U << i));
  EXPECT_EQ(counter->joules(), 1 + 2 + 4);
  EXPECT_THAT(counter->includes(), HasSubstr("and their memory"));
}

TEST_F(Powercap, FollowsEachWrapAround) {
  add_zone("intel-rapl:0", "package-0", 90'000'000);
  const auto counter = open();
  for (int joules = 60; joules <= 600; joules += 60) {
    set("intel-rapl:0", static_cast<std::uint64_t>((90 + joules) % 100) * 1'000'000);
    ASSERT_EQ(counter->joules(), joules);
  }
  EXPECT_THAT(counter->includes(), HasSubstr("but not their memory"));
}

TEST_F(Powercap, SaysWhyItCannotBeRead) {
  const auto opening = [&] { return open(); };
  EXPECT_THAT(opening, throws_error_with("has no RAPL counter"));
  add_zone("intel-rapl:0", "package-0", 0);
  add_zone("intel-rapl:1", "package-1", 0);
  folder_.write("intel-rapl:1/energy_uj", "many");
  EXPECT_THAT(opening, throws_error_with("intel-rapl:1/energy_uj: holds 'many'"));
  std::filesystem::remove(folder_ / "intel-rapl:1/energy_uj");
  EXPECT_THAT(opening, throws_error_with("intel-rapl:1/energy_uj: cannot open"));
}

TEST(Nvml, CountsFromItsOpening) {
  const auto counter = open_nvml(RINGFOLD_FAKE_NVML, kWorkingGpu);
  EXPECT_EQ(counter->joules(), 250);
  EXPECT_EQ(counter->joules(), 500);
}

TEST(Nvml, SaysWhyItCannotBeRead) {
  const auto reading = [](const char* library, const char* address) {
    return [=] { return open_nvml(library, address)->joules(); };
  };
  EXPECT_THAT(reading("/absent/nvml.so", kWorkingGpu), throws_error_with("cannot be loaded"));
  EXPECT_THAT(reading("libm.so.6", kWorkingGpu), throws_error_with("has no nvml"));
  EXPECT_THAT(reading(RINGFOLD_FAKE_NVML, "0000:01:00.0"), throws_error_with("was reset"));
  EXPECT_THAT(reading(RINGFOLD_FAKE_NVML, "0000:02:00.0"), throws_error_with("Not Supported"));
  EXPECT_THAT(reading(RINGFOLD_FAKE_NVML, "0000:03:00.0"), throws_error_with("Not Found"));
  EXPECT_THAT(reading(RINGFOLD_FAKE_NVML, ""), throws_error_with("no PCI address"));
}

TEST_F(Powercap, TheMeterCoversItsSpanAndOutlivesAFailingCounter) {
  add_zone("intel-rapl:0", "package-0", 0);
  EnergyMeter meter([] { return std::vector<std::string>{kWorkingGpu, "0000:01:00.0"}; },
                    {folder_ / "", RINGFOLD_FAKE_NVML});
  meter.begin_and_wait();
  set("intel-rapl:0", 7'000'000);
  const std::vector<EnergyReading> readings = meter.end();
  ASSERT_EQ(readings.size(), 3);
  EXPECT_FALSE(readings[0].of_gpu);
  EXPECT_EQ(readings[0].joules, 7);
  EXPECT_TRUE(readings[1].of_gpu);
  EXPECT_GE(readings[1].joules, 250);
  EXPECT_EQ(readings[2].seconds, 0);
  EXPECT_THAT(readings[2].note, HasSubstr("was reset"));
  EXPECT_THAT(meter.end(), testing::IsEmpty());
}

TEST_F(Powercap, AMeterThatNeverBeganHasNoReadings) {
  EnergyMeter meter([]() -> std::vector<std::string> { throw Error("no device"); },
                    {folder_ / "", RINGFOLD_FAKE_NVML});
  EXPECT_THAT(meter.end(), testing::IsEmpty());
}

/// Over the GPUs, for 1000 frames in 10 s.
EnergyUse sum_of(const std::vector<EnergyReading>& readings) {
  return add_up_energy(readings, true, 1000, 10).value_or(EnergyUse{{}, 0, {}, "no reading"});
}

TEST(Energy, ACounterThatSeveralProcessesReadCountsOnce) {
  const EnergyUse use = sum_of({{true, "a on one", 9.8, 1960, "board"},
                                {true, "a on one", 10, 2000, "board"},
                                {true, "a on two", 9.9, 1000, "board"},
                                {false, "cpu on one", 10, 500, "packages"}});
  EXPECT_EQ(use.joules, 3000);
  EXPECT_EQ(use.joules_per_frame, 3);
  EXPECT_EQ(use.seconds, 10);
  EXPECT_EQ(use.note, "board");
  EXPECT_EQ(sum_of({{false, "cpu", 10, 500, "packages"}}).note, "no reading");
}

TEST(Energy, NoSumIsGivenIfAPartIsMissing) {
  const std::vector<std::pair<EnergyReading, std::string>> cases{
      {{true, "b", 0, 0, "no library"}, "not measured: no library"},
      {{true, "b", 0.5, 100, "board"}, "not measured: the counter needs at least 1 s"},
      {{true, "b", 10, 0, "board"}, "not measured: the counter did not move"}};
  for (const auto& [reading, note] : cases) {
    const EnergyUse use = sum_of({{true, "a", 10, 2000, "board"}, reading});
    EXPECT_EQ(use.joules, std::nullopt);
    EXPECT_EQ(use.joules_per_frame, std::nullopt);
    EXPECT_EQ(use.note, note);
  }
}

TEST(Energy, AnotherSpanThanTheWorksIsNotDividedByTheFrames) {
  for (const double seconds : {8.0, 60.0}) {
    const EnergyUse use = sum_of({{true, "a", seconds, 2000, "board"}});
    EXPECT_EQ(use.joules, 2000);
    EXPECT_EQ(use.joules_per_frame, std::nullopt);
    EXPECT_THAT(use.note, HasSubstr("which took 10 s"));
  }
}

}  // namespace
}  // namespace ringfold::test
