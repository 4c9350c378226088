// Random jobs, and the means to run them through any engine.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/array_engine.hpp"
#include "engine/engine.hpp"
#include "support.hpp"

namespace ringfold::test {

struct EngineUnderTest {
  std::string name;
  /// Why it cannot run on this machine, if it cannot.
  std::function<std::optional<std::string>()> obstacle;
  std::function<std::unique_ptr<Engine>(const Reduction&)> make;
  /// Null if it takes no arrays.
  std::function<std::unique_ptr<ArrayEngine>(const Reduction&, Scaling)> make_for_arrays;
  /// How much a test may ask of it.
  std::size_t cases;
  std::size_t longest_side;
  std::size_t most_frames;
};

/// Defined once for each test program.
std::vector<EngineUnderTest> engines_under_test();

struct TestFrame {
  /// A bitshuffle-LZ4 chunk or, if `plain`, the pixels themselves.
  Bytes bytes;
  bool plain = false;
  /// Whether plain pixels can be read piece by piece.
  bool has_stream = false;
};

struct TestJob {
  Reduction reduction;
  PixelType type = PixelType::uint8;
  std::vector<TestFrame> frames;
};

Reduction reduction_of(Plan plan, Statistic statistic);
/// Of up to three patterns. Half of these are all additive.
Reduction random_reduction(Random& random, Shape shape);
/// Counts on a random scale, among them hot, dead and negative pixels and each type's extremes.
Bytes random_pixels(Random& random, PixelType type, std::size_t count);
TestJob random_job(Random& random, const EngineUnderTest& engine);
/// Decoded, and followed by its variances if frames carry them.
Bytes pixels_of(const TestJob& job, std::size_t frame);

/// For the tests that run on every engine. A failure names its seed.
class OnEachEngine : public testing::TestWithParam<EngineUnderTest> {
 protected:
  void SetUp() override {
    if (const auto obstacle = GetParam().obstacle()) GTEST_SKIP() << *obstacle;
  }

  static void for_each_seed(std::size_t count, const std::function<void(Random&)>& check) {
    for (std::size_t seed = 0; seed < count && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      Random random(seed);
      check(random);
    }
  }
};

struct PatternResult {
  std::vector<float> signal;
  std::vector<float> normalization;
  std::vector<float> variance;
  std::vector<float> count;
  std::vector<float> normalization2;

  bool operator==(const PatternResult&) const = default;
};

PatternResult pattern_result(const BinSums<const float>& sums);

struct FrameResult {
  std::optional<std::string> fault;
  std::vector<PatternResult> patterns;
  std::uint32_t suspects = 0;

  bool operator==(const FrameResult&) const = default;
};

/// Batches hold up to `batch_frames` frames, and go to `workers` threads in turn.
std::vector<FrameResult> run_job(const Engine& engine, const TestJob& job, std::size_t batch_frames,
                                 std::size_t workers = 1);

/// Gives the job's frames as an input would, numbered by their rows.
std::vector<Frame> store_frames(const TestJob& job);
/// As run_job, for frames that are of one type and have the same limits.
std::vector<FrameResult> run_frames(const Engine& engine, const std::vector<Frame>& frames,
                                    std::size_t batch_frames, std::size_t workers = 1);

/// Compares each frame without a fault with the float64 reference, to 2e-6 in every bin.
void expect_like_reference(const TestJob& job, const std::vector<FrameResult>& results);

}  // namespace ringfold::test
