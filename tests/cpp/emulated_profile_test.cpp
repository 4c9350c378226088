// A whole profile and a job's energy, on the emulator's GPU and with a fake NVML.
#include "codec/bitshuffle.hpp"
#include "run/hand.hpp"
#include "support.hpp"
#include "tools/profile/profile.hpp"
#include "tools/stack_writer.hpp"

namespace ringfold::test {
namespace {

JobOptions write_job(const TemporaryFolder& folder) {
  constexpr Shape kShape{16, 24};
  constexpr std::uint16_t kFrames = 3;
  StackWriter writer(folder / "scan.h5", {kFrames}, kShape, PixelType::uint16);
  for (std::uint16_t i = 0; i < kFrames; ++i)
    writer.write_chunk(i, encode_bitshuffle_lz4(view_bytes(std::vector(kShape.pixels(), i)), 2));
  writer.close();
  JobOptions options;
  options.inputs = {folder / "scan.h5"};
  options.npt = 5;
  options.threads = 2;
  return options;
}

TEST(EmulatedProfile, AJobReadsItsGpusCounter) {
  const TemporaryFolder folder;
  folder.write("a.poni",
               "PixelSize1: 1e-4\nPixelSize2: 1e-4\nDistance: 1\nPoni1: 0\nPoni2: 0\n"
               "Rot1: 0\nRot2: 0\nRot3: 0");
  JobOptions options = write_job(folder);
  options.poni = folder / "a.poni";
  options.output = folder / "out.h5";
  const Settings settings = read_settings(options);
  Runtime runtime(settings);
  runtime.watch_energy({folder / "absent", RINGFOLD_FAKE_NVML});
  Hand hand;
  hand.pieces = {{"scan", {}, settings.output}};
  Observer observer;
  integrate_pieces(runtime, settings, hand, 0, observer);
  const std::vector<EnergyReading> readings = runtime.end_energy();
  ASSERT_EQ(readings.size(), 2);
  EXPECT_THAT(readings[0].note, testing::HasSubstr("no RAPL counter"));
  EXPECT_GE(readings[1].joules, 250);
}

TEST(EmulatedProfile, MeasuresTheGpuAndThenTheCpu) {
  const TemporaryFolder folder;
  const profile::Request request{
      write_job(folder), 0.01, folder / "", {folder / "absent", RINGFOLD_FAKE_NVML}};
  const profile::Profile measured = profile::measure(request, [](const std::string&) {});

  ASSERT_EQ(measured.devices.size(), 2);
  const profile::DeviceProfile& gpu = measured.devices[0];
  std::vector<Stage> stages;
  for (const profile::StageRate& stage : gpu.stages) {
    EXPECT_GT(stage.rate.frames_per_second(), 0) << stage.rate.obstacle;
    stages.push_back(stage.stage);
    if (stage.stage == Stage::link) {
      EXPECT_DOUBLE_EQ(stage.rate.frames * measured.bytes_per_frame, stage.rate.bytes);
    }
  }
  EXPECT_THAT(stages, testing::ElementsAre(Stage::listing, Stage::reading, Stage::link, Stage::gpu,
                                           Stage::writing));
  EXPECT_EQ(gpu.scaling.size(), 2);
  EXPECT_THAT(gpu.gpu_energy.value_or(profile::ProfiledEnergy{}).use.note,
              testing::AnyOf(testing::HasSubstr("needs at least"), testing::HasSubstr("board")));
  EXPECT_FALSE(measured.devices[1].is_gpu);
  EXPECT_FALSE(measured.devices[1].gpu_energy);
  EXPECT_THAT(as_text(measured), testing::HasSubstr("not measured: " + folder / "absent"));
}

}  // namespace
}  // namespace ringfold::test
