// The public API, and the scheduler behind it. Whole jobs are also tested through the command line.
#include <atomic>

#include "codec/bitshuffle.hpp"
#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "ringfold/integrate.hpp"
#include "run/worker_pool.hpp"
#include "support.hpp"
#include "tools/stack_writer.hpp"

namespace ringfold::test {
namespace {

constexpr Shape kFrameShape{20, 30};
constexpr std::size_t kFrames = 400;
constexpr std::size_t kBins = 5;

/// Frame i holds i in every pixel.
class JobTest : public testing::Test {
 protected:
  JobTest() {
    StackWriter writer(folder_ / "scan.h5", {kFrames}, kFrameShape, PixelType::uint16);
    for (std::uint16_t i = 0; i < kFrames; ++i) {
      writer.write_chunk(
          i, encode_bitshuffle_lz4(view_bytes(std::vector(kFrameShape.pixels(), i)), 2));
    }
    writer.close();
    folder_.write("a.poni",
                  "PixelSize1: 1e-4\nPixelSize2: 1e-4\nDistance: 1\nPoni1: 0\nPoni2: 0\nRot1: "
                  "0\nRot2: 0\nRot3: 0");
    options_.inputs = {folder_ / "scan.h5"};
    options_.poni = folder_ / "a.poni";
    options_.output = folder_ / "out.h5";
    options_.npt = kBins;
    options_.no_solid_angle = true;
    options_.device = "cpu";
    options_.threads = 2;
  }

  void expect_each_row_holds_its_number() const {
    std::vector<float> rows(kFrames * kBins);
    const hdf5::Handle file = hdf5::open_input(folder_ / "out.h5");
    ASSERT_GE(H5Dread(hdf5::try_open(file, "/entry/data/I"), H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL,
                      H5P_DEFAULT, rows.data()),
              0);
    for (std::size_t frame = 0; frame < kFrames; ++frame) {
      const auto due = static_cast<float>(frame);
      ASSERT_THAT(std::span(rows).subspan(frame * kBins, kBins),
                  testing::Each(testing::FloatNear(due, 2e-6F * due)));
    }
  }

  TemporaryFolder folder_;
  JobOptions options_;
};

TEST_F(JobTest, IntegratesAndReports) {
  const JobReport report = integrate(options_);
  EXPECT_EQ(report.done, kFrames);
  EXPECT_EQ(report.threads, 2);
  EXPECT_TRUE(report.stage_seconds.contains(report.limit));
  expect_each_row_holds_its_number();
}

TEST_F(JobTest, AStoppedJobResumesWithTheRest) {
  std::size_t finished = 0;
  JobObserver observer;
  observer.on_progress = [&](const Progress& progress) { finished = progress.finished; };
  observer.should_stop = [&] { return finished > 0; };
  const JobReport stopped = integrate(options_, observer);
  ASSERT_TRUE(stopped.interrupted);
  EXPECT_GT(stopped.done, 0);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out.h5"));

  options_.resume = true;
  EXPECT_EQ(integrate(options_).integrated, kFrames - stopped.done);
  expect_each_row_holds_its_number();
}

TEST_F(JobTest, AnExceptionFromTheObserverEndsTheJobCleanly) {
  JobObserver observer;
  observer.on_progress = [](const Progress&) { throw Error("from the observer"); };
  EXPECT_THAT([&] { integrate(options_, observer); }, throws_error_with("from the observer"));
  options_.resume = true;
  EXPECT_EQ(integrate(options_).done, kFrames);
}

TEST_F(JobTest, AFileThatShrinksFailsTheJobButIsNoCrash) {
  const std::string stack = folder_ / "scan.h5";
  JobObserver observer;
  observer.on_progress = [&, size = std::filesystem::file_size(stack)](const Progress&) {
    std::filesystem::resize_file(stack, size - 10);
  };
  EXPECT_THAT(
      [&] { integrate(options_, observer); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("has changed while it was being read")));
}

/// Its workers fail on their `failing_batch`-th batch between them, or while they are being made.
class FailingEngine final : public Engine, public Sink {
 public:
  explicit FailingEngine(int failing_batch) : left_(failing_batch) {}

  [[nodiscard]] std::size_t batch_frames() const override { return 1; }
  [[nodiscard]] std::unique_ptr<Worker> make_worker(
      const WorkerContext& /*context*/) const override {
    if (left_ == 0) throw Error("broken");
    return std::make_unique<FailingWorker>(left_);
  }
  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override { return {}; }
  void accept(const Batch& /*batch*/, const Sums& /*sums*/) override {}

 private:
  struct FailingWorker final : Worker {
    explicit FailingWorker(std::atomic<int>& count) : left(count) {}
    void integrate(Batch /*batch*/) override {
      if (--left == 0) throw Error("broken");
    }
    std::atomic<int>& left;
  };

  mutable std::atomic<int> left_;
};

TEST(WorkerPool, AWorkersFailureEndsAnEndlessJob) {
  for (const int failing_batch : {0, 1, 100}) {
    FailingEngine engine(failing_batch);
    WorkerPool pool(std::vector<Post>(3, {&engine, {}}));
    const auto feed_for_ever = [&] {
      for (;;) pool.feed({}, engine, [] { return true; });
    };
    EXPECT_THAT(feed_for_ever, throws_error_with("broken"));
  }
}

}  // namespace
}  // namespace ringfold::test
