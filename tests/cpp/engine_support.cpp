#include "engine_support.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "codec/bitshuffle.hpp"
#include "engine/reference/reference_engine.hpp"
#include "input/chunk_streams.hpp"
#include "plan/make_plan.hpp"
#include "platform/parallel.hpp"

namespace ringfold::test {
namespace {

constexpr double kTolerance = 2e-6;

class Collector final : public Sink {
 public:
  explicit Collector(std::size_t frames) : results(frames) {}

  void accept(const Batch& batch, const Sums& sums) override {
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      FrameResult& result = results.at(batch.frames[i].row);
      if (const Fault* fault = batch.frames[i].fault()) {
        result.fault = fault->reason;
        continue;
      }
      for (std::size_t pattern = 0; pattern < sums.reduction.patterns.size(); ++pattern)
        result.patterns.push_back(pattern_result(sums.of(i, pattern)));
      result.suspects = sums.suspects[i];
    }
  }

  std::vector<FrameResult> results;
};

template <class T>
T special_value(Random& random) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    return random.pick<T>(
        {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), -1, -2.5, 0.25, 4294967296});
  } else {
    const std::uint64_t bits = random.pick<std::uint64_t>(
        {random.bits(), random.between(65530, 65540), random.between(0, 1 << 20),
         ~random.between(0, 3), ~random.between(120, 135)});
    return random.chance(0.8) ? static_cast<T>(bits)
                              : random.pick<T>({Limits::max(), Limits::lowest()});
  }
}

/// Terms of both signs cancel, so errors are measured against the sums of their sizes.
PatternResult sum_magnitudes(const TestJob& job, const Pattern& pattern, ByteView bytes) {
  const Plan& plan = *pattern.plan;
  PatternResult sums;
  sums.signal = sums.normalization = sums.count = std::vector<float>(plan.bins, 0);
  visit_pixel_type(job.type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>(job.reduction.invalid_pixels);
    const auto* pixels = reinterpret_cast<const T*>(bytes.data());
    for (std::size_t pixel = 0; pixel < plan.shape.pixels(); ++pixel) {
      if (!rule.valid(pixels[pixel])) continue;
      for (const PlanEntry entry : plan.entries_of(pixel)) {
        sums.signal[entry.bin] +=
            std::abs(entry.weight) *
            (std::abs(static_cast<float>(pixels[pixel])) + std::abs(plan.dark_of(pixel)));
        sums.normalization[entry.bin] += std::abs(entry.weight * plan.normalization[pixel]);
        sums.count[entry.bin] += std::abs(entry.weight);
      }
    }
  });
  return sums;
}

void expect_close(const char* kind, const std::vector<float>& found, const std::vector<float>& due,
                  const std::vector<float>& scale) {
  ASSERT_EQ(found.size(), due.size()) << kind;
  for (std::size_t bin = 0; bin < due.size(); ++bin) {
    if (found[bin] == due[bin]) continue;
    ASSERT_NEAR(found[bin], due[bin], kTolerance * scale[bin]) << kind << " of bin " << bin;
  }
}

Statistic random_statistic(Random& random, bool additive) {
  using enum ErrorModel;
  Statistic statistic{random.pick({none, poisson, poisson_unbiased, hybrid})};
  statistic.as_pyfai = random.chance(0.3);
  if (additive) return statistic;
  if (random.chance(0.5)) statistic.error_model = random.pick({azimuthal, variance});
  statistic.rejection = random.pick({Rejection::none, Rejection::clipping, Rejection::quantiles});
  statistic.threshold = random.pick({0.0, 2.0, 5.0});
  statistic.most_iterations = random.pick({1U, 5U});
  statistic.low_quantile = random.pick({0.0, 0.2, 0.5, 0.5, 1.0});
  statistic.high_quantile = std::max(statistic.low_quantile, random.pick({0.0, 0.0, 0.8, 1.0}));
  statistic.quantile_variance_factor = 1.5;
  return statistic;
}

Binning random_binning(Random& random) {
  Binning binning{
      {kUnits.at(random.between(0, 3)), random.between(1, random.pick<std::size_t>({3, 50, 300}))},
      random.pick({Split::no, Split::bbox, Split::full})};
  if (random.chance(0.25)) {
    binning.form = Form::cake;
    binning.radial.bins = binning.radial.bins / 8 + 1;
    binning.azimuthal.bins = random.between(1, 8);
  }
  return binning;
}

/// Some are negative or not finite.
Buffer<float> random_variances(Random& random, std::size_t count) {
  Buffer<float> variances(count);
  for (float& variance : variances)
    variance = random.chance(0.05) ? special_value<float>(random)
                                   : static_cast<float>(random.uniform(0, 500));
  return variances;
}

}  // namespace

PatternResult pattern_result(const BinSums<const float>& sums) {
  const auto copy = [&](std::size_t kind) {
    return std::vector(sums.kind(kind).begin(), sums.kind(kind).end());
  };
  return {copy(kSignal), copy(kNormalization), copy(kVariance), copy(kCount),
          copy(kNormalization2)};
}

std::vector<Frame> store_frames(const TestJob& job) {
  const TemporaryFolder folder;
  std::string content;
  for (const TestFrame& frame : job.frames) content.append(frame.bytes.begin(), frame.bytes.end());
  folder.write("chunks", content);
  const auto file = std::make_shared<const File>(File::open_input(folder / "chunks"));

  std::vector<Frame> frames;
  std::uint64_t offset = 0;
  for (const TestFrame& source : job.frames) {
    const StoredBytes stored{file, offset, source.bytes.size()};
    offset += stored.size;
    Frame& frame = frames.emplace_back();
    frame.type = job.type;
    frame.row = frames.size() - 1;
    frame.content = BitshuffleChunk{stored};
    if (source.plain)
      frame.content =
          PixelLoader{[stored](ByteSpan pixels) { stored.read(0, pixels); }, 0,
                      source.has_stream ? stream_of_raw(file, stored.offset) : OpenPixels()};
  }
  return frames;
}

Bytes pixels_of(const TestJob& job, std::size_t frame) {
  Bytes pixels(job.reduction.frame_values() * pixel_bytes(job.type));
  load_pixels(store_frames({job.reduction, job.type, {job.frames[frame]}}).front(), pixels);
  return pixels;
}

Reduction reduction_of(Plan plan, Statistic statistic) {
  Reduction reduction;
  total_bins(plan);
  reduction.patterns = {{std::make_shared<const Plan>(std::move(plan)), statistic}};
  return reduction;
}

Reduction random_reduction(Random& random, Shape shape) {
  Corrections corrections;
  corrections.solid_angle = random.chance(0.8);
  if (random.chance(0.5)) corrections.polarization_factor = random.uniform(-1, 1);
  const double masked_share = random.pick({0.0, 0.1, 0.9});
  for (std::size_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    corrections.masked.push_back(pixel > 0 && random.chance(masked_share) ? 1 : 0);
  }
  for (std::vector<float>* image : {&corrections.flat, &corrections.dark}) {
    if (random.chance(0.7)) continue;
    for (std::size_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      const bool dead = pixel > 0 && random.chance(0.01);
      image->push_back(dead ? std::numeric_limits<float>::quiet_NaN()
                            : static_cast<float>(random.uniform(-0.5, 20)));
    }
  }
  const std::array modules{Module{random_geometry(random, shape), shape, corrections}};
  Reduction reduction;
  const bool additive = random.chance(0.5);
  for (std::size_t count = random.pick<std::size_t>({1, 1, 2, 3}); count > 0; --count) {
    reduction.patterns.push_back(
        {std::make_shared<const Plan>(make_plan(modules, random_binning(random), 1)),
         random_statistic(random, additive)});
  }
  reduction.variance_image =
      std::make_shared<const Buffer<float>>(random_variances(random, shape.pixels()));
  InvalidPixels& invalid = reduction.invalid_pixels;
  invalid.markers = random.pick({Markers::unknown, Markers::window, Markers::dectris});
  if (random.chance(0.3)) invalid.dummy = random.pick({0.0, 3.0, -1.0, 100.0, 65535.0});
  if (random.chance(0.5)) invalid.delta_dummy = 1.5;
  if (random.chance(0.2)) invalid.below = random.pick({-2.0, 0.0, 2.0, 300.0, 70000.0});
  if (random.chance(0.2)) invalid.above = random.pick({-1.0, 5.0, 4094.0, 1e6});
  invalid.negatives = random.pick({Negatives::watched, Negatives::signal, Negatives::markers});
  invalid.as_pyfai = random.chance(0.2);
  return reduction;
}

Bytes random_pixels(Random& random, PixelType type, std::size_t count) {
  Bytes bytes(count * pixel_bytes(type));
  const std::size_t largest = (std::size_t{1} << random.between(0, 18)) - 1;
  const double lit_share = random.pick({0.01, 0.3, 1.0});
  const double special_share = random.pick({0.0, 0.001, 0.02, 0.7});
  visit_pixel_type(type, [&]<class T>(T) {
    auto* pixels = reinterpret_cast<T*>(bytes.data());
    for (std::size_t i = 0; i < count; ++i) {
      // The scale changes along the frame, so that the planes in use do too.
      const std::size_t counts =
          random.chance(lit_share) ? random.between(0, largest >> (i / 3000 % 3 * 4)) : 0;
      pixels[i] = random.chance(special_share) ? special_value<T>(random) : static_cast<T>(counts);
    }
  });
  return bytes;
}

TestJob random_job(Random& random, const EngineUnderTest& engine) {
  const std::size_t longest_side = random.chance(0.15) ? 3 : engine.longest_side;
  const Shape shape{random.between(1, longest_side), random.between(1, longest_side)};
  TestJob job{random_reduction(random, shape),
              static_cast<PixelType>(random.between(0, random.pick<std::size_t>({5, 9}))),
              {}};
  if (!job.reduction.patterns.front().statistic.additive() && random.chance(0.2)) {
    job.type = PixelType::float32;
    job.reduction.frames_carry_variance = true;
    job.reduction.variance_image = nullptr;
  }
  for (std::size_t count = random.between(1, engine.most_frames); count > 0; --count) {
    Bytes pixels = random_pixels(random, job.type, shape.pixels());
    if (job.reduction.frames_carry_variance)
      std::ranges::copy(view_bytes(random_variances(random, shape.pixels())),
                        std::back_inserter(pixels));
    if (pixel_bytes(job.type) > 4 || job.reduction.frames_carry_variance || random.chance(0.25)) {
      job.frames.push_back({std::move(pixels), true, random.chance(0.6)});
      continue;
    }
    const std::size_t block_elements =
        random.pick<std::size_t>({0, 0, 0, 64, 8 * random.between(1, 2000), 1 << 20});
    job.frames.push_back({encode_bitshuffle_lz4(pixels, pixel_bytes(job.type), block_elements)});
  }
  return job;
}

std::vector<FrameResult> run_job(const Engine& engine, const TestJob& job, std::size_t batch_frames,
                                 std::size_t workers) {
  return run_frames(engine, store_frames(job), batch_frames, workers);
}

std::vector<FrameResult> run_frames(const Engine& engine, const std::vector<Frame>& frames,
                                    std::size_t batch_frames, std::size_t workers) {
  batch_frames = std::min(batch_frames, engine.batch_frames());
  Collector collector(frames.size());
  const auto work = [&](std::size_t number) {
    StageClock clock;
    // Every other worker gets a NUMA node's own copy of the plan.
    const auto worker = engine.make_worker(
        {collector, clock, number % 2 == 1 ? std::optional(number) : std::nullopt});
    for (std::size_t first = number * batch_frames; first < frames.size();
         first += workers * batch_frames) {
      const auto part =
          std::span(frames).subspan(first, std::min(batch_frames, frames.size() - first));
      worker->integrate({part.front().type, {part.begin(), part.end()}, part.front().limits});
    }
    worker->flush();
  };
  parallel_for(workers, workers, work);
  return collector.results;
}

void expect_like_reference(const TestJob& job, const std::vector<FrameResult>& results) {
  const std::vector<FrameResult> reference = run_job(*make_reference_engine(job.reduction), job, 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    SCOPED_TRACE(testing::Message() << name_of(job.type) << " frame " << i);
    if (results[i].fault) continue;
    ASSERT_EQ(reference[i].fault, std::nullopt);
    const Bytes pixels = pixels_of(job, i);
    for (std::size_t pattern = 0; pattern < job.reduction.patterns.size(); ++pattern) {
      SCOPED_TRACE(testing::Message() << "pattern " << pattern);
      const PatternResult magnitudes = sum_magnitudes(job, job.reduction.patterns[pattern], pixels);
      const PatternResult& found = results[i].patterns[pattern];
      const PatternResult& due = reference[i].patterns[pattern];
      expect_close("signal", found.signal, due.signal, magnitudes.signal);
      expect_close("variance", found.variance, due.variance, due.variance);
      expect_close("normalization", found.normalization, due.normalization,
                   magnitudes.normalization);
      expect_close("count", found.count, due.count, magnitudes.count);
      expect_close("normalization2", found.normalization2, due.normalization2, due.normalization2);
    }
    EXPECT_EQ(results[i].suspects, reference[i].suspects);
  }
}

}  // namespace ringfold::test
