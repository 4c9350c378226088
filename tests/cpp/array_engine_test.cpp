// What every engine must do with frames that are in memory.
#include <algorithm>
#include <iterator>

#include "engine_support.hpp"

namespace ringfold::test {
namespace {

class ArrayEngineTest : public OnEachEngine {};

/// A job's frames one after the other, each followed by its variances if it has any.
struct ArrayJob {
  ArrayJob(Random& random, const EngineUnderTest& engine) : job(random_job(random, engine)) {
    job.reduction.patterns.resize(1);
    job.reduction.patterns.front().statistic.all_sums = random.chance(0.5);
    for (std::size_t i = 0; i < job.frames.size(); ++i)
      std::ranges::copy(pixels_of(job, i), std::back_inserter(bytes));
    const auto [rows, columns] = job.reduction.shape();
    const auto element = static_cast<std::ptrdiff_t>(pixel_bytes(job.type));
    frames = {bytes.data(),
              job.type,
              false,
              {job.frames.size(), rows, columns},
              {std::ssize(bytes) / std::ssize(job.frames),
               static_cast<std::ptrdiff_t>(columns) * element, element}};
    if (job.reduction.frames_carry_variance) {
      variances = frames;
      variances->data += rows * columns * sizeof(float);
    }
  }

  [[nodiscard]] std::unique_ptr<ArrayEngine> make_engine(const EngineUnderTest& engine,
                                                         Scaling scaling = {}) const {
    Reduction reduction = job.reduction;
    reduction.frames_carry_variance = false;
    return engine.make_for_arrays(reduction, scaling);
  }

  [[nodiscard]] FrameResult fold(const ArrayEngine& engine, std::size_t frame) const {
    const auto one_of = [&](FrameArray array) {
      array.data = array.frame(frame);
      array.lengths.front() = 1;
      return array;
    };
    const Pattern& pattern = job.reduction.patterns.front();
    std::vector<float> sums(pattern.sum_count());
    const std::uint32_t suspects = engine.integrate(
        {one_of(frames), variances ? std::optional(one_of(*variances)) : std::nullopt, nullptr,
         nullptr, sums.data()});
    return {std::nullopt, {pattern_result({sums, pattern.plan->bins})}, suspects};
  }

  [[nodiscard]] std::vector<float> sums_of(const ArrayEngine& engine,
                                           const FrameArray& array) const {
    std::vector<float> sums(job.frames.size() * job.reduction.sums_per_frame());
    static_cast<void>(engine.integrate({array, variances, nullptr, nullptr, sums.data()}));
    return sums;
  }

  TestJob job;
  Bytes bytes;
  FrameArray frames;
  std::optional<FrameArray> variances;
};

bool same_bits(const std::vector<float>& first, const std::vector<float>& second) {
  return std::ranges::equal(view_bytes(first), view_bytes(second));
}

TEST_P(ArrayEngineTest, AgreesWithTheReferenceInEverySum) {
  for_each_seed(GetParam().cases / 2, [](Random& random) {
    const ArrayJob array(random, GetParam());
    const auto engine = array.make_engine(GetParam());
    std::vector<FrameResult> results(array.job.frames.size());
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = array.fold(*engine, i);
    expect_like_reference(array.job, results);
  });
}

TEST_P(ArrayEngineTest, GivesTheSameBitsAloneOrInAStackAndScalesThem) {
  for_each_seed(GetParam().cases / 4, [](Random& random) {
    const ArrayJob array(random, GetParam());
    const Scaling scaling{random.pick({1.0, 2.5}), random.pick({0.0F, -7.0F})};
    const auto engine = array.make_engine(GetParam(), scaling);
    const Pattern& pattern = array.job.reduction.patterns.front();
    const std::size_t bins = pattern.plan->bins;
    const std::vector<float> sums = array.sums_of(*engine, array.frames);
    std::vector<float> intensity(array.job.frames.size() * bins);
    static_cast<void>(engine->integrate({array.frames, array.variances, intensity.data()}));

    std::vector<float> due(intensity.size());
    for (std::size_t i = 0; i < array.job.frames.size(); ++i) {
      const BinSums<const float> own{
          std::span(sums).subspan(i * pattern.sum_count(), pattern.sum_count()), bins};
      EXPECT_TRUE(pattern_result(own) == array.fold(*engine, i).patterns[0]) << "frame " << i;
      fill_intensities(own, scaling, std::span(due).subspan(i * bins, bins));
    }
    EXPECT_TRUE(same_bits(intensity, due));
  });
}

TEST_P(ArrayEngineTest, ReadsTransposedUnalignedAndBigEndianFrames) {
  for_each_seed(GetParam().cases / 4, [](Random& random) {
    const ArrayJob array(random, GetParam());
    const auto engine = array.make_engine(GetParam());
    const std::size_t frames = array.job.frames.size();
    const auto [rows, columns] = array.frames.shape();
    const std::size_t element = pixel_bytes(array.job.type);
    const std::size_t offset = random.between(0, 1);
    const bool big_endian = random.chance(0.5);

    Bytes moved(offset + frames * rows * columns * element);
    auto* target = moved.data() + offset;
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t frame = 0; frame < frames; ++frame, target += element) {
          std::copy_n(array.frames.frame(frame) + (row * columns + column) * element, element,
                      target);
          if (big_endian) std::reverse(target, target + element);
        }
      }
    }
    const auto stride = [&](std::size_t count) {
      return static_cast<std::ptrdiff_t>(count * element);
    };
    const FrameArray other{moved.data() + offset,
                           array.job.type,
                           big_endian,
                           array.frames.lengths,
                           {stride(1), stride(frames), stride(frames * rows)}};
    EXPECT_TRUE(same_bits(array.sums_of(*engine, other), array.sums_of(*engine, array.frames)));
  });
}

std::vector<EngineUnderTest> engines_for_arrays() {
  std::vector<EngineUnderTest> engines = engines_under_test();
  std::erase_if(engines, [](const EngineUnderTest& engine) { return !engine.make_for_arrays; });
  return engines;
}

INSTANTIATE_TEST_SUITE_P(Engines, ArrayEngineTest, testing::ValuesIn(engines_for_arrays()),
                         [](const auto& engine) { return engine.param.name; });

}  // namespace
}  // namespace ringfold::test
