// The profiler's arithmetic and its verdicts. Whole profiles are tested through the command line.
#include "tools/profile/profile.hpp"

#include "platform/interruption.hpp"
#include "support.hpp"
#include "tools/profile/page_cache.hpp"
#include "tools/profile/time_budget.hpp"
#include "tools/profile/timed_loop.hpp"

namespace ringfold::test {
namespace {

using profile::Medium;
using profile::Profile;
using profile::Rate;
using profile::TimedStep;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Profile, ThreadCountsDoubleAndEndOnAll) {
  EXPECT_THAT(profile::thread_counts(1), ElementsAre(1));
  EXPECT_THAT(profile::thread_counts(8), ElementsAre(1, 2, 4, 8));
  EXPECT_THAT(profile::thread_counts(6), ElementsAre(1, 2, 4, 6));
}

TEST(Profile, OverrunsShortenTheLaterMeasurements) {
  profile::TimeBudget budget(60, 8);
  EXPECT_EQ(budget.take(2, 20), 10);
  EXPECT_EQ(budget.take(3, 48), 6);
  EXPECT_EQ(budget.take(3, 70), 0);
}

TEST(Profile, OnlyBytesFromStorageCountAsItsRate) {
  EXPECT_EQ(profile::classify_source(5, 100), Medium::page_cache);
  EXPECT_EQ(profile::classify_source(50, 100), Medium::both);
  EXPECT_EQ(profile::classify_source(120, 100), Medium::storage);
  for (const Medium source : {Medium::unknown, Medium::page_cache, Medium::both, Medium::storage})
    EXPECT_EQ(profile::if_from_storage({1, 1, 1, 1, source}).measured(), source == Medium::storage);
}

TEST(TimedLoop, AddsUpItsThreadsAndStepsAtLeastOnce) {
  const Rate rate = profile::time_on_threads(std::vector<Seat>(3), 0, [](std::size_t number) {
    return [number](Rate& own) {
      own.frames += 1;
      own.bytes += static_cast<double>(10 << number);
      return true;
    };
  });
  EXPECT_EQ(rate.frames, 3);
  EXPECT_EQ(rate.bytes, 70);
  EXPECT_EQ(rate.threads, 3);
}

TEST(TimedLoop, EndsOnAFailureOrAnInterruption) {
  constexpr double kForever = 1e9;
  const auto failing = [](std::size_t number) -> TimedStep {
    if (number == 0) throw Error("no queue");
    return [](Rate&) { return true; };
  };
  EXPECT_THAT([&] { profile::time_on_threads(std::vector<Seat>(2), kForever, failing); },
              throws_error_with("no queue"));
  const InterruptionScope scope([] { return true; });
  EXPECT_THROW(profile::time_on_threads(std::vector<Seat>(2), kForever,
                                        [&](std::size_t) { return failing(1); }),
               Interrupted);
  EXPECT_THROW(profile::time_here(kForever, failing(1)), Interrupted);
}

Rate rate_of(double frames_per_second, std::size_t threads = 8) {
  return {frames_per_second, 0, 1, threads, Medium::page_cache};
}

/// It scales well, on all 8 threads of its machine.
Profile limited_by(Stage stage, bool is_gpu = false) {
  Profile made;
  made.available_threads = 8;
  made.scratch = "/scratch";
  made.ways.emplace_back();
  profile::DeviceProfile& device = made.devices.emplace_back();
  device.name = is_gpu ? "cuda:0" : "cpu";
  device.is_gpu = is_gpu;
  device.limit = stage;
  device.scaling = {rate_of(500, 4), rate_of(1000)};
  return made;
}

TEST(Verdict, NamesTheStageAndWhatSuitsIt) {
  EXPECT_EQ(verdict(limited_by(Stage::decoding)),
            "On cpu, decoding limits the job to 1000 frames/s from the page cache; more cores or a "
            "GPU would lift it.");
  EXPECT_THAT(verdict(limited_by(Stage::reading)), HasSubstr("; more cores would"));
  EXPECT_THAT(verdict(limited_by(Stage::listing)), HasSubstr("--shard"));
  EXPECT_THAT(verdict(limited_by(Stage::writing)), HasSubstr("than /scratch"));
  EXPECT_THAT(verdict(limited_by(Stage::link, true)), HasSubstr("PCIe"));
  EXPECT_THAT(verdict(limited_by(Stage::gpu, true)), HasSubstr("second GPU"));
}

TEST(Verdict, GoesByTheOtherMeasurements) {
  Profile made = limited_by(Stage::decoding);
  made.available_threads = 16;
  EXPECT_THAT(verdict(made), HasSubstr("more --threads"));
  made.devices[0].scaling[0] = rate_of(950, 4);
  EXPECT_THAT(verdict(made), HasSubstr("more threads gained little"));
  made.route = Route::workers;
  EXPECT_THAT(verdict(made), HasSubstr("ringfold compress"));

  made = limited_by(Stage::gpu, true);
  made.devices.push_back(limited_by(Stage::decoding).devices[0]);
  made.devices[1].scaling = {rate_of(3000)};
  EXPECT_THAT(verdict(made), HasSubstr("--device cpu, which reached 3000"));
}

TEST(Verdict, BlamesStorageOnlyIfItIsClearlySlower) {
  Profile made = limited_by(Stage::decoding);
  made.devices[0].from_cache = rate_of(1000);
  made.devices[0].from_storage = rate_of(900);
  EXPECT_THAT(verdict(made), HasSubstr("decoding limits"));
  made.devices[0].from_storage = made.ways[0].stored = rate_of(300);
  EXPECT_THAT(verdict(made), testing::AllOf(HasSubstr("storage limits the job to 300 frames/s"),
                                            HasSubstr("faster storage")));
  made.ways[0].stored = rate_of(700);
  EXPECT_THAT(verdict(made), HasSubstr("gave 700, so more --threads"));
  // The pass is slow because it is short.
  made.devices[0].from_cache = rate_of(320);
  EXPECT_THAT(verdict(made), HasSubstr("decoding limits"));
}

}  // namespace
}  // namespace ringfold::test
