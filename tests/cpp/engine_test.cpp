// What every engine must do.
#include <algorithm>
#include <numeric>

#include "codec/bit_planes.hpp"
#include "codec/bitshuffle.hpp"
#include "codec/byte_order.hpp"
#include "engine/composition.hpp"
#include "engine/cpu/tile_layout.hpp"
#include "engine/reference/reference_engine.hpp"
#include "engine_support.hpp"
#include "plan/make_plan.hpp"

namespace ringfold::test {
namespace {

using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::Optional;

class EngineTest : public OnEachEngine {
 protected:
  static std::vector<FrameResult> run(const TestJob& job, std::size_t batch_frames = 64) {
    return run_job(*GetParam().make(job.reduction), job, batch_frames);
  }
};

auto all_readable() { return Each(Field(&FrameResult::fault, std::nullopt)); }

Reduction plain_reduction(Shape shape, std::size_t bins, Split split) {
  Random random(7);
  const std::array modules{Module{random_geometry(random, shape), shape}};
  return reduction_of(make_plan(modules, {{kUnits[0], bins}, split}, 1), {ErrorModel::poisson});
}

template <class T>
TestFrame chunk_of(const std::vector<T>& pixels) {
  return {encode_bitshuffle_lz4(view_bytes(pixels), sizeof(T))};
}

/// Most pixels are split over `span_bins` neighbouring bins. The rest are masked, or take any
/// number of bins, with gaps. Half start in one of three crowded bins, the first and the last among
/// them.
Plan plan_of_spans(Random& random, Shape shape, std::size_t span_bins) {
  Plan plan;
  plan.shape = shape;
  plan.bins = shape.pixels() / 4;
  plan.first_entry.push_back(0);
  for (std::size_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    const bool usual = random.chance(0.95);
    const std::size_t shares = usual ? span_bins : random.between(0, 15);
    std::size_t bin = random.chance(0.5)
                          ? random.between(0, plan.bins - 1)
                          : random.pick({std::size_t{0}, plan.bins / 2, plan.bins - span_bins});
    for (std::size_t i = 0; i < shares && bin < plan.bins; ++i) {
      plan.entries.push_back(
          {static_cast<std::uint32_t>(bin),
           static_cast<float>(random.uniform(0.01, 1) / static_cast<double>(shares))});
      bin += usual || random.chance(0.8) ? 1 : 2;
    }
    plan.first_entry.push_back(static_cast<std::uint32_t>(plan.entries.size()));
    plan.normalization.push_back(shares > 0 ? 1 : 0);
  }
  return plan;
}

TEST_P(EngineTest, AgreesWithTheReferenceOnRandomJobs) {
  for_each_seed(GetParam().cases, [](Random& random) {
    const TestJob job = random_job(random, GetParam());
    const auto results = run(job, random.between(1, 64));
    EXPECT_THAT(results, all_readable());
    expect_like_reference(job, results);
  });
}

TEST_P(EngineTest, GivesTheSameBitsForAnyBatchesThreadsAndNeighbours) {
  for_each_seed(GetParam().cases / 4, [](Random& random) {
    TestJob job = random_job(random, GetParam());
    const auto engine = GetParam().make(job.reduction);
    std::vector<FrameResult> together = run_job(*engine, job, 64);
    EXPECT_TRUE(run_job(*engine, job, 1) == together);
    std::ranges::reverse(job.frames);
    std::ranges::reverse(together);
    EXPECT_TRUE(run_job(*engine, job, random.between(2, 9), 3) == together);
  });
}

TEST_P(EngineTest, DecodesEveryKindOfSequenceExactly) {
  // With a bin for each pixel, the signal is the frame itself.
  constexpr Shape kShape{3, 4099};
  auto plan = std::make_shared<Plan>();
  plan->shape = kShape;
  plan->bins = kShape.pixels();
  plan->normalization.assign(kShape.pixels(), 1);
  plan->first_entry.resize(kShape.pixels() + 1);
  std::iota(plan->first_entry.begin(), plan->first_entry.end(), 0);
  for (std::uint32_t pixel = 0; pixel < kShape.pixels(); ++pixel)
    plan->entries.push_back({pixel, 1});

  Random random(1);
  TestJob job{reduction_of(*plan, {}), PixelType::uint16, {}};
  // With pyFAI's meanings, no value of this type is a marker.
  job.reduction.invalid_pixels.as_pyfai = true;
  std::vector<std::vector<std::uint16_t>> frames;
  for (std::size_t i = 0; i < std::min<std::size_t>(GetParam().cases / 2, 64); ++i) {
    const std::size_t block_elements = i % 2 == 0 ? 4096 : 6144;
    auto& pixels = frames.emplace_back(kShape.pixels(), std::uint16_t{513});
    for (std::size_t first = 0; first + block_elements <= pixels.size(); first += block_elements) {
      unshuffle_bits(compressible_bytes(random, 2 * block_elements), 2,
                     {reinterpret_cast<std::uint8_t*>(&pixels[first]), 2 * block_elements});
    }
    job.frames.push_back({encode_bitshuffle_lz4(view_bytes(pixels), 2, block_elements)});
  }
  const auto results = run(job);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    EXPECT_TRUE(std::ranges::equal(results[i].patterns[0].signal, frames[i])) << "frame " << i;
  }
}

TEST_P(EngineTest, HighPlanesThatRepeatKeepTheirPixels) {
  // Two blocks of 32-bit pixels and a short one. The first pixels of each block are masked.
  constexpr Shape kShape{9, 512};
  constexpr std::size_t kBlockPixels = 2048;
  constexpr std::size_t kGapPixels = 40;
  Random random(3);
  Corrections corrections;
  for (std::size_t pixel = 0; pixel < kShape.pixels(); ++pixel)
    corrections.masked.push_back(pixel % kBlockPixels < kGapPixels ? 1 : 0);
  const std::array modules{Module{random_geometry(random, kShape), kShape, corrections}};
  const Plan plan = make_plan(modules, {{kUnits[0], 30}, Split::bbox}, 1);

  const auto check = [&]<class T>(PixelType type, T) {
    for (const double dummy : {0.0, 3.0, 255.0}) {
      TestJob job{reduction_of(plan, {ErrorModel::poisson}), type, {}};
      job.reduction.invalid_pixels.dummy = dummy;
      for (const std::size_t largest : {0U, 3U, 200U}) {
        // Each of these has the same bit in all high planes, or in all from some plane on.
        for (const std::int64_t odd_value : {0, -1, -2, -256, 65535}) {
          std::vector<T> pixels(kShape.pixels());
          for (std::size_t pixel = 0; pixel < pixels.size(); ++pixel) {
            pixels[pixel] = static_cast<T>(
                corrections.masked[pixel] != 0 ? ~std::size_t{0} : random.between(0, largest));
          }
          pixels[random.pick({kGapPixels, kBlockPixels - 1, 2 * kBlockPixels - 1})] =
              static_cast<T>(odd_value);
          job.frames.push_back(chunk_of(pixels));
        }
      }
      const auto results = run(job);
      EXPECT_THAT(results, all_readable());
      expect_like_reference(job, results);
    }
  };
  check(PixelType::uint16, std::uint16_t{});
  check(PixelType::uint32, std::uint32_t{});
  check(PixelType::int32, std::int32_t{});
}

TEST_P(EngineTest, PixelsSplitOverNeighbouringBinsReachEachOfThem) {
  constexpr Shape kShape{17, 512};
  Random random(9);
  for (std::size_t span_bins = 1; span_bins <= cpu::kMostSpanBins; ++span_bins) {
    SCOPED_TRACE(testing::Message() << span_bins << " bins a pixel");
    const Plan plan = plan_of_spans(random, kShape, span_bins);
    ASSERT_EQ(cpu::make_tile_layout(plan, 1)[0].span_bins, span_bins);
    for (const ErrorModel model :
         {ErrorModel::none, ErrorModel::poisson, ErrorModel::poisson_unbiased}) {
      TestJob job{reduction_of(plan, {model}), PixelType::uint16, {}};
      for (const std::size_t largest : {2U, 65534U}) {
        std::vector<std::uint16_t> pixels(kShape.pixels());
        for (auto& pixel : pixels) pixel = static_cast<std::uint16_t>(random.between(0, largest));
        job.frames.push_back(chunk_of(pixels));
      }
      const auto results = run(job);
      EXPECT_THAT(results, all_readable());
      expect_like_reference(job, results);
    }
  }
}

TEST_P(EngineTest, ABinThatLosesAllItsPixelsIsExactlyEmpty) {
  constexpr Shape kShape{40, 61};
  constexpr std::size_t kBin = 9;
  TestJob job{plain_reduction(kShape, 20, Split::full), PixelType::uint32, {}};
  const Plan& plan = *job.reduction.patterns[0].plan;
  std::vector<std::uint32_t> pixels(kShape.pixels(), 5);
  std::size_t sliver = 0;
  float sliver_weight = 1;
  for (std::size_t pixel = 0; pixel < pixels.size(); ++pixel) {
    for (const PlanEntry entry : plan.entries_of(pixel)) {
      if (entry.bin != kBin) continue;
      pixels[pixel] = 0xFFFFFFFF;
      if (entry.weight <= 0 || entry.weight > sliver_weight) continue;
      sliver = pixel;
      sliver_weight = entry.weight;
    }
  }
  job.frames.push_back(chunk_of(pixels));
  pixels[sliver] = 1;
  job.frames.push_back(chunk_of(pixels));
  ASSERT_LT(sliver_weight, 1e-3);

  const auto results = run(job);
  EXPECT_EQ(results[0].patterns[0].normalization[kBin], 0);
  EXPECT_EQ(results[0].patterns[0].signal[kBin], 0);
  EXPECT_EQ(results[0].patterns[0].variance[kBin], 0);
  EXPECT_GT(results[1].patterns[0].normalization[kBin], 0);
  expect_like_reference(job, results);
}

TEST_P(EngineTest, AFramesInvalidPixelsChangeNoBitOfAnother) {
  constexpr Shape kShape{40, 61};
  Random random(1);
  std::vector<std::uint32_t> pixels(kShape.pixels());
  std::ranges::generate(pixels, [&] { return random.between(8, 5000); });
  const TestFrame sound = chunk_of(pixels);
  // The dummy lies between the counts of its pixel in the other frames.
  pixels[70] = 7;
  pixels.back() = 0xFFFFFFFF;
  const TestFrame flawed = chunk_of(pixels);
  const TestFrame blank = chunk_of(std::vector<std::uint32_t>(kShape.pixels(), 0));

  for (const ErrorModel model : {ErrorModel::none, ErrorModel::poisson}) {
    TestJob job{plain_reduction(kShape, 20, Split::full), PixelType::uint32, {blank, sound}};
    job.reduction.patterns[0].statistic.error_model = model;
    job.reduction.invalid_pixels.dummy = 7;
    const auto without = run(job);
    job.frames.push_back(flawed);
    const auto with = run(job);
    EXPECT_TRUE(with[0] == without[0] && with[1] == without[1]);
    expect_like_reference(job, with);
  }
}

TEST_P(EngineTest, LongSumsOfEqualTermsStayAccurate) {
  const Shape shape{GetParam().longest_side, GetParam().longest_side};
  TestJob job{plain_reduction(shape, 2, Split::bbox), PixelType::uint32, {}};
  for (const std::uint32_t count : {65535U, 54321U, 4'000'000'001U})
    job.frames.push_back(chunk_of(std::vector(shape.pixels(), count)));
  const auto results = run(job);
  EXPECT_THAT(results, all_readable());
  expect_like_reference(job, results);
}

TEST_P(EngineTest, DamageCostsItsOwnFrameAndNoOther) {
  std::size_t noticed = 0;
  for_each_seed(GetParam().cases / 2, [&](Random& random) {
    TestJob job = random_job(random, GetParam());
    const auto engine = GetParam().make(job.reduction);
    const std::vector<FrameResult> intact = run_job(*engine, job, 64);
    std::vector<bool> damaged;
    for (TestFrame& frame : job.frames) {
      damaged.push_back(!frame.plain && random.chance(0.6));
      for (int i = 0; damaged.back() && i < 3 && !frame.bytes.empty(); ++i)
        damage(random, frame.bytes);
    }
    const std::vector<FrameResult> results = run_job(*engine, job, 64);
    // Damage to a literal cannot be noticed. Whatever is accepted must be what liblz4 makes of it.
    expect_like_reference(job, results);
    for (std::size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(damaged[i] || results[i] == intact[i]) << "frame " << i;
      noticed += results[i].fault ? 1 : 0;
    }
  });
  EXPECT_GT(noticed, 0);
}

TEST_P(EngineTest, StackSumsAreExactAndLeaveOutDamagedFrames) {
  for_each_seed(GetParam().cases / 5, [](Random& random) {
    TestJob job = random_job(random, GetParam());
    if (pixel_bytes(job.type) > 4) return;
    job.reduction.stack_stats = true;
    for (TestFrame& frame : job.frames) {
      if (!frame.plain && random.chance(0.3)) damage(random, frame.bytes);
    }
    const auto engine = GetParam().make(job.reduction);
    const std::vector<FrameResult> results = run_job(*engine, job, random.between(1, 20), 3);
    expect_like_reference(job, results);

    TestJob readable{job.reduction, job.type, {}};
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i].fault) readable.frames.push_back(job.frames[i]);
    }
    const auto reference = make_reference_engine(job.reduction);
    run_job(*reference, readable, 1);
    EXPECT_TRUE(engine->take_stack_sums() == reference->take_stack_sums());
  });
}

TEST_P(EngineTest, StackSumsStartAfreshOnceTheyAreTaken) {
  Random random(5);
  constexpr Shape kShape{20, 31};
  TestJob job{plain_reduction(kShape, 5, Split::no), PixelType::uint32, {}};
  job.reduction.stack_stats = true;
  for (int i = 0; i < 3; ++i)
    job.frames.push_back({random_pixels(random, job.type, kShape.pixels()), true});
  const auto engine = GetParam().make(job.reduction);
  run_job(*engine, job, 2);
  const std::vector<PixelSums> due = engine->take_stack_sums();
  run_job(*engine, job, 2);
  EXPECT_TRUE(engine->take_stack_sums() == due);
}

TEST_P(EngineTest, EqualPixelsHaveNoScatterAndSurviveClipping) {
  constexpr Shape kShape{30, 41};
  Random random(3);
  Module module{random_geometry(random, kShape), kShape};
  module.corrections.solid_angle = false;
  TestJob job{reduction_of(make_plan({&module, 1}, {{kUnits[0], 9}, Split::full}, 1),
                           {ErrorModel::azimuthal, Rejection::clipping, 0, 5}),
              PixelType::uint32,
              {}};
  std::vector<std::uint32_t> pixels(kShape.pixels(), 1'000'003);
  pixels[600] = 4'000'000'000;
  job.frames.push_back(chunk_of(pixels));
  const PatternResult sums = run(job)[0].patterns[0];
  for (std::size_t bin = 0; bin < sums.signal.size(); ++bin) {
    EXPECT_FLOAT_EQ(sums.signal[bin] / sums.normalization[bin], 1'000'003);
    EXPECT_EQ(sums.variance[bin], 0);
  }
}

/// Checks the frames against the reference, and that each has the same bits by itself.
void expect_right_together_and_alone(const Engine& engine, const TestJob& job) {
  const std::vector<FrameResult> together = run_job(engine, job, 64);
  EXPECT_THAT(together, all_readable());
  expect_like_reference(job, together);
  EXPECT_TRUE(run_job(engine, job, 1) == together);
}

TEST_P(EngineTest, FaintFramesAreRightBesideBrightOnesAndWhenTheyTurnBright) {
  const Shape shape{GetParam().longest_side, GetParam().longest_side};
  Random random(7);
  TestJob job{plain_reduction(shape, 30, Split::full), PixelType::uint32, {}};
  // Each is the share of lit pixels in the frame's upper half, and then in its lower.
  for (const auto& [upper, lower] : {std::pair{0.0, 0.0},
                                     {0.002, 0.002},
                                     {0.002, 0.05},
                                     {0.002, 1.0},
                                     {0.0, 0.5},
                                     {1.0, 0.002}}) {
    std::vector<std::uint32_t> pixels(shape.pixels(), 0);
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      if (random.chance(2 * i < pixels.size() ? upper : lower))
        pixels[i] = random.pick<std::uint32_t>({1, 1, 1, 2, 3, 700, 65535});
    }
    pixels[random.between(0, pixels.size() - 1)] = 70'000;
    pixels[random.between(0, pixels.size() - 1)] = 0xFFFFFFFF;
    job.frames.push_back(chunk_of(pixels));
  }
  expect_right_together_and_alone(*GetParam().make(job.reduction), job);
}

TEST_P(EngineTest, FramesOfAFewPhotonsAreRightWhateverTheirSizesAndNeighbours) {
  // A row more than fits one stretch of a GPU's search leaves the last octet short.
  const Shape shape{std::max<std::size_t>(GetParam().longest_side, 90) + 1, 91};
  Random random(11);
  Module module{random_geometry(random, shape), shape};
  for (std::size_t i = 0; i < shape.pixels(); ++i)
    module.corrections.masked.push_back(i % 91 == 40 ? 1 : 0);
  const Plan plan = make_plan({&module, 1}, {{kUnits[0], 30}, Split::full}, 1);
  const auto check = [&]<class T>(PixelType type, std::initializer_list<T> values) {
    TestJob job{reduction_of(plan, {ErrorModel::poisson}), type, {}};
    job.reduction.invalid_pixels = {.dummy = 13, .negatives = Negatives::signal};
    for (const double share : {0.0, 0.0005, 0.004, 0.5, 0.004, 0.001, 0.001, 0.001, 0.004, 0.002}) {
      std::vector<T> pixels(shape.pixels());
      for (std::size_t i = 0; i < pixels.size(); ++i) {
        const bool is_lit = random.chance(share) || module.corrections.masked[i] != 0;
        pixels[i] = is_lit ? random.pick(values) : 0;
      }
      pixels.back() = job.frames.size() == 4 ? 13 : *values.begin();
      job.frames.push_back(chunk_of(pixels));
    }
    expect_right_together_and_alone(*GetParam().make(job.reduction), job);
  };
  check(PixelType::uint8, {std::uint8_t{1}, std::uint8_t{200}});
  check(PixelType::uint16, {std::uint16_t{1}, std::uint16_t{30000}});
  check(PixelType::int32, {1, 2, -3, 2'000'000'000});
  check(PixelType::float32, {1e-12F, -0.25F, 3e15F});
}

TEST_P(EngineTest, QuantilesOfLargeBinsAreRightForTiesSpotsAndTrends) {
  constexpr Shape kShape{70, 90};
  Random random(12);
  Module module{random_geometry(random, kShape), kShape};
  module.corrections.solid_angle = false;
  // A few pixels outweigh all the others, which misleads any sample.
  for (std::size_t i = 0; i < kShape.pixels(); ++i)
    module.corrections.flat.push_back(i % 1999 == 0 ? 700 : 1);
  TestJob job{reduction_of(make_plan({&module, 1}, {{kUnits[0], 2}, Split::bbox}, 1),
                           {ErrorModel::poisson, Rejection::quantiles, 0, 0, 0.5, 0.5}),
              PixelType::uint32,
              {}};
  const std::shared_ptr<const Plan> plan = job.reduction.patterns[0].plan;
  job.reduction.patterns.push_back(
      {plan, {ErrorModel::azimuthal, Rejection::quantiles, 0, 0, 0.02, 0.97}});
  const auto add_frame = [&](auto count_at) {
    std::vector<std::uint32_t> pixels(kShape.pixels());
    for (std::size_t i = 0; i < pixels.size(); ++i)
      pixels[i] = static_cast<std::uint32_t>(count_at(i));
    job.frames.push_back(chunk_of(pixels));
  };
  add_frame([](std::size_t) { return 0; });
  add_frame([](std::size_t i) { return i; });
  add_frame([&](std::size_t) { return random.between(0, 3); });
  add_frame([&](std::size_t) { return random.between(0, 1'000'000); });
  add_frame([&](std::size_t i) { return random.chance(0.998) ? 0xFFFFFFFF : i; });
  expect_right_together_and_alone(*GetParam().make(job.reduction), job);
}

TEST_P(EngineTest, EveryStatisticTakesFewOrManyCountsThatAreLargeNegativeOrInvalid) {
  const Shape shape{GetParam().longest_side, GetParam().longest_side};
  Random random(8);
  Module module{random_geometry(random, shape), shape};
  for (std::size_t i = 0; i < shape.pixels(); ++i)
    module.corrections.dark.push_back(static_cast<float>(random.between(0, 3)));
  TestJob job{reduction_of(make_plan({&module, 1}, {{kUnits[0], 12}, Split::full}, 1),
                           {ErrorModel::azimuthal}),
              PixelType::int32,
              {}};
  const std::shared_ptr<const Plan> plan = job.reduction.patterns[0].plan;
  job.reduction.patterns.push_back({plan, {ErrorModel::poisson}});
  job.reduction.patterns.push_back({plan, {ErrorModel::poisson, Rejection::clipping, 3, 5}});
  job.reduction.patterns.push_back(
      {plan, {ErrorModel::poisson, Rejection::quantiles, 0, 0, 0.5, 0.5}});
  job.reduction.invalid_pixels = {.dummy = 13, .negatives = Negatives::signal};
  for (const double share : {0.0, 0.002, 0.2}) {
    std::vector<std::int32_t> pixels(shape.pixels());
    std::ranges::generate(pixels, [&] {
      return random.chance(share) ? random.pick({-5, 65535, 65536, 2'000'000})
                                  : static_cast<std::int32_t>(random.between(0, 60));
    });
    const ByteView bytes = view_bytes(pixels);
    job.frames.push_back({encode_bitshuffle_lz4(bytes, sizeof pixels[0])});
    job.frames.push_back({Bytes(bytes.begin(), bytes.end()), true, true});
  }
  expect_right_together_and_alone(*GetParam().make(job.reduction), job);
}

TEST_P(EngineTest, AzimuthalErrorsKeepTheirDigitsWherePixelsAreAlikeOrFewRemain) {
  const Shape shape{GetParam().longest_side, GetParam().longest_side};
  Random random(9);
  Module module{random_geometry(random, shape), shape};
  module.corrections.solid_angle = false;
  TestJob job{reduction_of(make_plan({&module, 1}, {{kUnits[0], 12}, Split::full}, 1),
                           {ErrorModel::azimuthal}),
              PixelType::uint32,
              {}};
  const auto add_frame = [&](std::size_t level, std::size_t spread, double invalid_share) {
    std::vector<std::uint32_t> pixels(shape.pixels());
    std::ranges::generate(pixels, [&] {
      return random.chance(invalid_share) ? 0xFFFFFFFF : random.between(level, level + spread);
    });
    job.frames.push_back(chunk_of(pixels));
  };
  add_frame(0, 0, 0);
  add_frame(60'000, 0, 0);
  add_frame(60'000, 1, 0.1);
  add_frame(60'000, 200, 0.1);
  add_frame(9'000'000, 3, 0);
  add_frame(100, 20, 0.999);
  add_frame(100, 20, 1);
  expect_right_together_and_alone(*GetParam().make(job.reduction), job);
}

Bytes counts_with_gaps(Random& random, PixelType type, std::size_t count) {
  Bytes bytes(count * pixel_bytes(type));
  const std::size_t largest = (std::size_t{1} << random.between(0, 21)) - 1;
  visit_pixel_type(type, [&]<class T>(T) {
    for (T& pixel : std::span(reinterpret_cast<T*>(bytes.data()), count))
      pixel = random.chance(0.002) ? static_cast<T>(-1)
                                   : static_cast<T>(random.between(0, largest) | 8);
  });
  return bytes;
}

/// Adds the ingredient's `pixels` to its rows of `sums`, with NaN for the invalid ones.
void add_to_composite(ByteView pixels, const Ingredient& ingredient, std::size_t columns,
                      std::vector<double>& sums) {
  visit_pixel_type(ingredient.frame.type, [&]<class T>(T) {
    const auto rule = make_pixel_rule<T>(ingredient.invalid_pixels.within(ingredient.frame.limits));
    for (std::size_t i = 0; i < ingredient.shape.pixels(); ++i) {
      const T value = reinterpret_cast<const T*>(pixels.data())[i];
      const std::size_t row = ingredient.first_row + i / ingredient.shape.columns;
      sums[row * columns + i % ingredient.shape.columns] +=
          rule.valid(value) ? static_cast<float>(value) : std::nanf("");
    }
  });
}

TEST_P(EngineTest, RowsOfSeveralFramesAreTheirSumsOneBelowTheOther) {
  for_each_seed(GetParam().cases / 4, [](Random& random) {
    const std::size_t side = GetParam().longest_side / 2;
    const std::array<Shape, 2> shapes{
        {{random.between(1, side), side}, {side, random.pick({side, random.between(1, side)})}}};
    const Shape whole = stacked(shapes[0], shapes[1]);
    const std::array types{random.pick({PixelType::int32, PixelType::uint32}),
                           random.pick({PixelType::uint8, PixelType::uint16, PixelType::float32})};
    const auto summed = random.pick<std::size_t>({1, 1, 3, 16, 70});
    const InvalidPixels invalid{.dummy = random.pick({5.0, 3e6}), .negatives = Negatives::markers};
    const double plain_share = random.pick({0.0, 0.0, 0.2});
    const std::array modules{Module{random_geometry(random, shapes[0]), shapes[0]},
                             Module{random_geometry(random, shapes[1]), shapes[1]}};
    TestJob due{
        reduction_of(make_plan(modules, {{kUnits[0], 9}, Split::bbox}, 1), {ErrorModel::poisson}),
        PixelType::float32,
        {}};
    due.reduction.invalid_pixels = kInvalidInComposites;
    due.reduction.stack_stats = summed > 1 || random.chance(0.2);
    if (summed == 1) due.reduction.parts = {{shapes[0], invalid}, {shapes[1], invalid}};

    constexpr std::size_t kDamagedRow = 1;
    std::vector<Frame> rows;
    for (std::size_t row = 0; row < 3; ++row) {
      std::vector<Ingredient> ingredients;
      std::vector<double> sums(whole.pixels(), 0);
      for (std::size_t i = 0; i < 2 * summed; ++i) {
        const PixelType type = types.at(i % 2);
        Bytes pixels = random_pixels(random, type, shapes.at(i % 2).pixels());
        // Otherwise hardly a pixel would be valid in all frames of a long sum.
        if (i > 3) pixels = counts_with_gaps(random, type, shapes.at(i % 2).pixels());
        TestFrame stored{encode_bitshuffle_lz4(pixels, pixel_bytes(type))};
        if (random.chance(plain_share)) stored = {pixels, true, random.chance(0.5)};
        if (row == kDamagedRow && i == summed) {
          stored = {encode_bitshuffle_lz4(pixels, pixel_bytes(type))};
          // Its first sequence then has a match, and nothing before it to copy.
          stored.bytes[kChunkHeaderBytes + kBlockLengthBytes] = 0;
        }
        Frame frame = store_frames({{}, type, {stored}}).front();
        frame.row = row;
        frame.index_in_source = i;
        if (i == 2) frame.limits.highest = 1000;
        ingredients.push_back({frame, shapes.at(i % 2), i % 2 * shapes[0].rows, invalid});
        add_to_composite(pixels, ingredients.back(), whole.columns, sums);
      }
      rows.push_back(compose(std::move(ingredients), whole));
      std::vector<float> rounded(sums.size());
      std::ranges::transform(sums, rounded.begin(),
                             [](double sum) { return static_cast<float>(sum); });
      const ByteView bytes = view_bytes(rounded);
      if (row != kDamagedRow) due.frames.push_back({Bytes(bytes.begin(), bytes.end()), true});
    }

    const auto engine = GetParam().make(due.reduction);
    std::vector<FrameResult> results = run_frames(*engine, rows, random.between(1, 3));
    EXPECT_EQ(results[kDamagedRow].fault,
              fmt::format("in memory, frame {}: block 0 cannot be decompressed", summed));
    results.erase(results.begin() + kDamagedRow);
    EXPECT_THAT(results, all_readable());
    expect_like_reference(due, results);
    if (!due.reduction.stack_stats) return;
    const auto reference = make_reference_engine(due.reduction);
    run_job(*reference, due, 1);
    EXPECT_TRUE(engine->take_stack_sums() == reference->take_stack_sums());
  });
}

TEST_P(EngineTest, SaysWhatIsWrongWithAChunk) {
  constexpr Shape kShape{50, 101};
  const Bytes whole = chunk_of(std::vector<std::uint32_t>(kShape.pixels(), 0)).bytes;
  const std::size_t second_block = kChunkHeaderBytes + kBlockLengthBytes +
                                   load_big_endian<std::uint32_t>(&whole[kChunkHeaderBytes]);
  TestJob job{plain_reduction(kShape, 10, Split::no), PixelType::uint32,
              std::vector<TestFrame>(8, {whole})};
  job.frames[0].bytes.resize(11);
  job.frames[1].bytes[7] ^= 4;
  job.frames[2].bytes[11] = 4;
  job.frames[3].bytes.resize(second_block + kBlockLengthBytes + 2);
  job.frames[4].bytes.pop_back();
  // The first match's offset, which now reaches before the block.
  job.frames[5].bytes[second_block + kBlockLengthBytes + 3] = 0x40;
  // Bytes after the end are ignored, as the filter itself ignores them.
  job.frames[6].bytes.resize(whole.size() + 5, 0xAB);

  const auto results = run(job);
  EXPECT_THAT(results[0].fault, Optional(HasSubstr("11 bytes, too few for its header")));
  EXPECT_THAT(results[1].fault, Optional(HasSubstr("claims 20204 bytes of pixels, not 20200")));
  EXPECT_THAT(results[2].fault, Optional(HasSubstr("2049 elements, is not a multiple of 8")));
  EXPECT_THAT(results[3].fault,
              Optional(testing::MatchesRegex("block 1 needs [0-9]+ bytes but 2 remain")));
  EXPECT_THAT(results[4].fault, Optional(HasSubstr("the last 2 pixels need 8 bytes but 7 remain")));
  EXPECT_THAT(results[5].fault, Optional(HasSubstr("block 1 cannot be decompressed")));
  EXPECT_EQ(results[6].fault, std::nullopt);
  EXPECT_TRUE(results[6] == results[7]);
}

INSTANTIATE_TEST_SUITE_P(Engines, EngineTest, testing::ValuesIn(engines_under_test()),
                         [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace ringfold::test
