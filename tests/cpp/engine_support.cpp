#include "engine_support.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "codec/bitshuffle.hpp"
#include "engine/reference/reference_engine.hpp"
#include "plan/make_plan.hpp"

namespace ringfold::test {
namespace {

constexpr double kTolerance = 2e-6;

class Collector final : public Sink {
 public:
  Collector(std::size_t frames, bool with_variance)
      : results(frames), with_variance_(with_variance) {}

  void accept(const Batch& batch, const Sums& sums) override {
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      FrameResult& result = results.at(batch.frames[i].row);
      if (const Fault* fault = batch.frames[i].fault()) {
        result.fault = fault->reason;
        continue;
      }
      const BinSums<const double> of_frame = sums.of(i);
      result.signal.assign(of_frame.signal.begin(), of_frame.signal.end());
      result.normalization.assign(of_frame.normalization.begin(), of_frame.normalization.end());
      if (with_variance_)
        result.variance.assign(of_frame.variance.begin(), of_frame.variance.end());
      result.suspects = sums.suspects[i];
    }
  }

  std::vector<FrameResult> results;

 private:
  bool with_variance_;
};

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
      frame.content = PixelLoader{[stored](ByteSpan pixels) { stored.read(0, pixels); }};
  }
  return frames;
}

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
FrameResult sum_magnitudes(const TestJob& job, Frame frame) {
  const Plan& plan = *job.reduction.plan;
  Bytes bytes(plan.shape.pixels() * pixel_bytes(job.type));
  load_pixels(frame, bytes);
  FrameResult sums;
  sums.signal = sums.normalization = std::vector<double>(plan.bins, 0);
  visit_pixel_type(job.type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>(job.reduction.invalid_pixels);
    const auto* pixels = reinterpret_cast<const T*>(bytes.data());
    for (std::size_t pixel = 0; pixel < plan.shape.pixels(); ++pixel) {
      if (!rule.valid(pixels[pixel])) continue;
      for (const PlanEntry entry : plan.entries_of(pixel)) {
        sums.signal[entry.bin] +=
            std::abs(entry.weight) *
            (std::abs(static_cast<double>(pixels[pixel])) + std::abs(plan.dark_of(pixel)));
        sums.normalization[entry.bin] += std::abs(entry.weight * plan.normalization[pixel]);
      }
    }
  });
  return sums;
}

void expect_close(const char* kind, const std::vector<double>& found,
                  const std::vector<double>& due, const std::vector<double>& scale) {
  ASSERT_EQ(found.size(), due.size()) << kind;
  for (std::size_t bin = 0; bin < due.size(); ++bin) {
    ASSERT_NEAR(found[bin], due[bin], kTolerance * scale[bin]) << kind << " of bin " << bin;
  }
}

}  // namespace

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
  const Binning binning{random.between(1, random.pick<std::size_t>({3, 50, 300})),
                        kUnits.at(random.between(0, 3)),
                        random.pick({Split::no, Split::bbox, Split::full})};
  Reduction reduction;
  reduction.plan = std::make_shared<const Plan>(
      make_plan(random_geometry(random, shape), shape, binning, corrections, 1));
  reduction.error_model = random.pick({ErrorModel::none, ErrorModel::poisson});
  InvalidPixels& invalid = reduction.invalid_pixels;
  invalid.markers = random.pick({Markers::unknown, Markers::window, Markers::dectris});
  if (random.chance(0.3)) invalid.dummy = random.pick({0.0, 3.0, -1.0, 100.0, 65535.0});
  if (random.chance(0.5)) invalid.delta_dummy = 1.5;
  if (random.chance(0.2)) invalid.below = random.pick({-2.0, 0.0, 2.0, 300.0, 70000.0});
  if (random.chance(0.2)) invalid.above = random.pick({-1.0, 5.0, 4094.0, 1e6});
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
  for (std::size_t count = random.between(1, engine.most_frames); count > 0; --count) {
    Bytes pixels = random_pixels(random, job.type, shape.pixels());
    if (!is_counter(job.type) || random.chance(0.1)) {
      job.frames.push_back({std::move(pixels), true});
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
  const std::vector<Frame> frames = store_frames(job);
  batch_frames = std::min(batch_frames, engine.batch_frames());
  Collector collector(frames.size(), job.reduction.needs_variance());
  const auto work = [&](std::size_t number) {
    StageClock clock;
    // Every other worker gets a NUMA node's own copy of the plan.
    const auto worker = engine.make_worker(
        {collector, clock, number % 2 == 1 ? std::optional(number) : std::nullopt});
    for (std::size_t first = number * batch_frames; first < frames.size();
         first += workers * batch_frames) {
      const auto part =
          std::span(frames).subspan(first, std::min(batch_frames, frames.size() - first));
      worker->integrate({job.type, {part.begin(), part.end()}});
    }
    worker->flush();
  };
  parallel_for(workers, workers, work);
  return collector.results;
}

void expect_like_reference(const TestJob& job, const std::vector<FrameResult>& results) {
  const std::vector<FrameResult> reference = run_job(*make_reference_engine(job.reduction), job, 1);
  const std::vector<Frame> frames = store_frames(job);
  for (std::size_t i = 0; i < results.size(); ++i) {
    SCOPED_TRACE(testing::Message() << name_of(job.type) << " frame " << i);
    if (results[i].fault) continue;
    ASSERT_EQ(reference[i].fault, std::nullopt);
    const FrameResult magnitudes = sum_magnitudes(job, frames[i]);
    expect_close("signal", results[i].signal, reference[i].signal, magnitudes.signal);
    expect_close("variance", results[i].variance, reference[i].variance, reference[i].variance);
    expect_close("normalization", results[i].normalization, reference[i].normalization,
                 magnitudes.normalization);
    EXPECT_EQ(results[i].suspects, reference[i].suspects);
  }
}

}  // namespace ringfold::test
