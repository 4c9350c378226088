#include "tools/profile/profile.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "job/protection.hpp"
#include "platform/fail.hpp"
#include "platform/stopwatch.hpp"
#include "platform/text.hpp"
#include "result/fault_log.hpp"
#include "run/runtime.hpp"
#include "source/file_source.hpp"
#include "tools/profile/gpu_stages.hpp"
#include "tools/profile/page_cache.hpp"
#include "tools/profile/scratch_folder.hpp"
#include "tools/profile/subject.hpp"
#include "tools/profile/time_budget.hpp"
#include "tools/profile/timed_loop.hpp"
#include "tools/profile/trial.hpp"

namespace ringfold::profile {
namespace {

/// These are the measurements' shares of the time. Filling the cache is long because it sets the
/// sample's size, and the whole job because energy counters are coarse.
constexpr double kSampleWeight = 2;
constexpr double kFillingWeight = 4;
constexpr double kWayWeight = 0.75;
constexpr double kStageWeight = 1;
constexpr double kIdleWeight = 2;
constexpr double kScalingWeight = 6;
constexpr double kWholeWeight = 6;
constexpr double kPassesWeight = 5;

constexpr double kLongestSeconds = 86'400;
/// A minute's simulated stack takes 1.1 GB, several times most processors' caches.
constexpr double kSimulatedFramesPerSecond = 8;
constexpr double kSmallSampleBytes = 256e6;

std::size_t simulated_frames(double seconds) {
  return static_cast<std::size_t>(kSimulatedFramesPerSecond *
                                  std::clamp(seconds, 2.0, kDefaultSeconds));
}

/// The profile reads the energy counters itself, so the Runtime must not.
Settings without_report(Settings settings) {
  settings.options.report.reset();
  return settings;
}

class Profiler {
 public:
  Profiler(const Request& request, const std::function<void(const std::string&)>& announce)
      : request_(request),
        announce_(announce),
        scratch_(request.scratch),
        subject_(
            choose_subject(request.options, scratch_.path(), simulated_frames(request.seconds))),
        runtime_(without_report(subject_.settings)),
        source_(subject_.settings, runtime_.calibrations()),
        rows_(open(source_)) {}

  Profile run() {
    const Settings& settings = subject_.settings;
    protect_inputs(settings, {}, rows_.links());
    const Reduction& reduction = runtime_.plan(source_);
    std::vector<Device> devices{runtime_.device()};
    if (settings.device.kind == DeviceRequest::Kind::automatic && is_gpu(devices.front()))
      devices.emplace_back(parse_device_request("cpu", settings.device.simd));
    choose_ways();
    budget_ = {request_.seconds, total_weight(devices)};

    sample_ = take_sample(settings, rows_, seconds_for(kSampleWeight, "finding the frames"));
    measure_ways();
    // While its datasets are held open, HDF5 finds a frame faster than it would in a job.
    for (Location& location : sample_.locations) location.dataset.reset();
    listing_ = measure_listing(rows_, sample_, seconds_for(kStageWeight, "listing"));

    ResultDescription description = source_.describe();
    runtime_.complete(description, "");
    ScratchResult result(scratch_.path() / "result.h5", std::move(description));
    for (const Device& device : devices)
      profile_.devices.push_back(measure_device(device, reduction, result));
    describe(reduction.shape(), result.first_fault());
    return std::move(profile_);
  }

 private:
  using Trial = std::function<TrialRun(Passes, double seconds)>;

  static FileRows& open(FileSource& source) {
    source.look_afresh();
    return source.rows();
  }

  /// The workers have done a batch each by the time this returns, so their buffers are there.
  std::unique_ptr<WorkerPool> warm_workers(const std::vector<Post>& posts, ScratchResult& result) {
    auto pool = std::make_unique<WorkerPool>(posts);
    run_trial(rows_, sample_, *pool, result, Passes::many, 0);
    return pool;
  }

  static bool is_gpu(const Device& device) { return !device.pci_addresses().empty(); }

  [[nodiscard]] std::vector<Seat> seats(std::size_t threads) const {
    return place_workers(runtime_.topology(), threads);
  }

  double seconds_for(double weight, const std::string& what) {
    announce_(what);
    return budget_.take(weight, watch_.seconds());
  }

  /// HDF5 reads on one thread, so the others do too, for comparison.
  void choose_ways() {
    const auto add = [&](Way way, std::size_t threads) {
      ways_.push_back(way);
      profile_.ways.push_back({kWayNames.at(static_cast<std::size_t>(way)), threads, {}, {}});
    };
    if (runtime_.threads() > 1) {
      for (const Way way : {Way::offset, Way::mapping}) add(way, runtime_.threads());
    }
    for (const Way way : {Way::offset, Way::mapping, Way::library}) add(way, 1);
  }

  [[nodiscard]] double total_weight(const std::vector<Device>& devices) const {
    double weight = kSampleWeight + kFillingWeight + kStageWeight +
                    kWayWeight * static_cast<double>(2 * ways_.size() - 1);
    for (const Device& device : devices) {
      weight += kIdleWeight + kScalingWeight + kWholeWeight + kPassesWeight +
                kStageWeight * (is_gpu(device) ? 3 : 1);
    }
    return weight;
  }

  void measure_ways() {
    for (std::size_t i = 1; i < ways_.size(); ++i) {
      evict(sample_);
      profile_.ways[i].stored = if_from_storage(read(i, Passes::one, kWayWeight).rate);
    }
    // What slow storage does not deliver now is left out, so that the sample is all cached.
    evict(sample_);
    const ReadingRun filling = read(0, Passes::one, kFillingWeight);
    if (filling.rate.measured()) sample_.keep_locations(filling.reached);
    profile_.ways.front().stored = if_from_storage(filling.rate);
    for (std::size_t i = 0; i < ways_.size(); ++i)
      profile_.ways[i].cached = read(i, Passes::many, kWayWeight).rate;
  }

  [[nodiscard]] bool reaches_storage() const { return profile_.ways.front().stored.measured(); }

  ReadingRun read(std::size_t way, Passes passes, double weight) {
    const WayRates& own = profile_.ways[way];
    const std::string what =
        fmt::format("reading {}: {}, {}", passes == Passes::one ? "uncached" : "cached", own.way,
                    count_of(own.threads, "thread"));
    return measure_reading(sample_, ways_[way], seats(own.threads), passes,
                           seconds_for(weight, what));
  }

  DeviceProfile measure_device(const Device& device, const Reduction& reduction,
                               ScratchResult& result) {
    DeviceProfile own;
    own.name = device.description();
    own.is_gpu = is_gpu(device);
    own.stages = {{Stage::listing, listing_}, {Stage::reading, profile_.ways.front().cached}};
    // The device before may have left the sample out of the page cache.
    if (!profile_.devices.empty())
      measure_reading(sample_, Way::offset, seats(runtime_.threads()), Passes::one,
                      kLongestSeconds);

    auto engines = device.make_engines(reduction, runtime_.threads());
    const std::vector<Post> posts =
        device.post_workers(engines, runtime_.topology(), runtime_.threads());
    const std::vector<EnergyReading> idle = watch_idle(device);
    std::vector<std::size_t> counts = thread_counts(posts.size());
    counts.pop_back();
    // Each engine needs a worker.
    std::erase_if(counts, [&](std::size_t threads) { return threads < engines.size(); });
    if (counts.empty()) budget_.take(kScalingWeight, 0);
    for (const std::size_t threads : counts) {
      const auto fewer =
          warm_workers(device.post_workers(engines, runtime_.topology(), threads), result);
      const double seconds =
          seconds_for(kScalingWeight / static_cast<double>(counts.size()), job_on(own, threads));
      own.scaling.push_back(run_trial(rows_, sample_, *fewer, result, Passes::many, seconds).rate);
    }
    std::unique_ptr<WorkerPool> pool = warm_workers(posts, result);
    const std::size_t batch_frames = pool->batch_frames();
    fills_batches_ &= sample_.rows.size() >= batch_frames;
    const Rate writing = measure_writing(result, reduction, batch_frames, seats(posts.size()),
                                         seconds_for(kStageWeight, "writing"));
    const Trial trial = [&](Passes passes, double seconds) {
      return run_trial(rows_, sample_, *pool, result, passes, seconds);
    };
    measure_whole(device, trial, posts.size(), idle, own);
    if (own.whole().frames == 0) fail_unreadable({result.first_fault()});
    measure_single_passes(trial, own);

    // The next measurement needs the memory that these hold on the GPU.
    pool.reset();
    engines.clear();
    if (own.is_gpu) measure_gpu(device, reduction, batch_frames, posts.size(), own);
    own.stages.push_back({Stage::writing, writing});
    return own;
  }

  static std::string job_on(const DeviceProfile& own, std::size_t threads) {
    return fmt::format("the whole job on {} with {}", own.name, count_of(threads, "thread"));
  }

  template <class Work>
  std::vector<EnergyReading> watch_energy(const Device& device, Work work) const {
    EnergyMeter meter([&] { return device.pci_addresses(); }, request_.energy_sources);
    meter.begin_and_wait();
    work();
    return meter.end();
  }

  std::vector<EnergyReading> watch_idle(const Device& device) {
    std::vector<EnergyReading> probe = watch_energy(device, [] {});
    if (std::ranges::all_of(probe, [](const EnergyReading& own) { return own.seconds == 0; })) {
      budget_.take(kIdleWeight, 0);
      return probe;
    }
    return watch_energy(device, [&] {
      time_here(seconds_for(kIdleWeight, "idle power"), [](Rate& /*rate*/) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        return true;
      });
    });
  }

  void measure_whole(const Device& device, const Trial& trial, std::size_t workers,
                     const std::vector<EnergyReading>& idle, DeviceProfile& own) {
    TrialRun whole;
    const std::vector<EnergyReading> busy = watch_energy(device, [&] {
      whole = trial(Passes::many, seconds_for(kWholeWeight, job_on(own, workers)));
    });
    own.scaling.push_back(whole.rate);
    const StageSeconds& seconds = whole.stage_seconds;
    own.limit = static_cast<Stage>(std::ranges::max_element(seconds) - seconds.begin());
    for (const Stage stage : {Stage::decoding, Stage::integrating}) {
      const double mean_seconds =
          seconds.at(static_cast<std::size_t>(stage)) / static_cast<double>(workers);
      if (mean_seconds > 0)
        own.stages.push_back({stage, {whole.rate.frames, 0, mean_seconds, workers}, false});
    }

    for (const bool of_gpus : {false, true}) {
      const auto use = add_up_energy(busy, of_gpus, static_cast<std::size_t>(whole.rate.frames),
                                     whole.rate.seconds);
      if (!use) continue;
      ProfiledEnergy energy{*use, std::nullopt};
      if (const auto rest = add_up_energy(idle, of_gpus, 0, 0); rest && rest->joules)
        energy.idle_watts = *rest->joules / rest->seconds;
      (of_gpus ? own.gpu_energy : own.cpu_energy) = energy;
    }
  }

  void measure_single_passes(const Trial& trial, DeviceProfile& own) {
    if (!reaches_storage()) {
      budget_.take(kPassesWeight, 0);
      own.from_cache = own.from_storage = profile_.ways.front().stored;
      return;
    }
    const double seconds =
        seconds_for(kPassesWeight, fmt::format("one pass on {}, cached and uncached", own.name)) /
        2;
    own.from_cache = trial(Passes::one, seconds).rate;
    evict(sample_);
    own.from_storage = if_from_storage(trial(Passes::one, seconds).rate);
  }

  void measure_gpu(const Device& device, const Reduction& reduction, std::size_t batch_frames,
                   std::size_t workers, DeviceProfile& own) {
    auto backends = device.open_backends();
    const std::size_t queues = std::min(kQueuesPerGpu * backends.size(), workers);
    const GpuStages stages(std::move(backends), reduction, batch_frames, seats(queues));
    const double sent_bytes =
        sample_.route == Route::direct
            ? sample_.bytes_per_row()
            : static_cast<double>(reduction.frame_values() * pixel_bytes(sample_.type));
    own.stages.push_back(
        {Stage::link, stages.measure_link(sent_bytes, seconds_for(kStageWeight, "the link"))});

    const std::vector<FrameStatus> status = sample_.status();
    std::vector<Batch> batches;
    while (batches.size() < queues) {
      Batcher batcher(rows_, {status, batch_frames, queues, false});
      for (auto batch = batcher.next(); batch && batches.size() < queues; batch = batcher.next())
        batches.push_back(std::move(*batch));
    }
    own.stages.push_back(
        {Stage::gpu, stages.measure_kernels(batches, seconds_for(kStageWeight, "the kernels"))});
  }

  void describe(Shape shape, const std::string& fault) {
    const std::vector<Input>& inputs = rows_.parts().front().frames.inputs();
    profile_.processor = runtime_.topology().model;
    profile_.available_threads = runtime_.topology().default_workers();
    profile_.simulated = subject_.simulated;
    profile_.input =
        first_of(subject_.simulated ? "the simulated stack 'liquid'" : inputs.front().title(),
                 inputs.size());
    profile_.frames = rows_.rows();
    profile_.shape = shape;
    profile_.type = sample_.type;
    profile_.route = sample_.route;
    profile_.composite = rows_.composite();
    profile_.sampled_frames = sample_.rows.size();
    profile_.bytes_per_frame = sample_.bytes_per_row();
    profile_.scratch = scratch_.path().parent_path();

    std::vector<std::string>& notes = profile_.notes = subject_.notes;
    for (const auto& warnings : {subject_.settings.warnings, rows_.warnings()})
      notes.insert(notes.end(), warnings.begin(), warnings.end());
    if (const auto& warning = runtime_.device().warning()) notes.push_back(*warning);
    if (profile_.composite)
      notes.emplace_back("a frame here is a row of the result, which is made of several");
    if (sample_.route == Route::workers)
      notes.emplace_back("these frames are read as they are decoded, so decoding includes reading");
    if (sample_.route == Route::library)
      notes.emplace_back("HDF5 reads and decodes these frames, so listing includes both");
    if (sample_.lost_rows > 0) {
      notes.push_back(fmt::format("left out because they cannot be read: {}",
                                  count_of(sample_.lost_rows, "frame")));
    }
    if (!fault.empty()) notes.push_back("damaged frames took time, but are not counted: " + fault);
    if (!fills_batches_)
      notes.emplace_back("so few frames do not fill a batch, which slows the job");
    if (sample_.stored_bytes() < kSmallSampleBytes) {
      notes.push_back(
          fmt::format("the {:.3g} MB that were measured on may fit the processor's cache, which "
                      "flatters reading",
                      sample_.stored_bytes() / 1e6));
    }
  }

  Stopwatch watch_;
  const Request& request_;
  const std::function<void(const std::string&)>& announce_;
  ScratchFolder scratch_;
  Subject subject_;
  Runtime runtime_;
  FileSource source_;
  FileRows& rows_;
  TimeBudget budget_{0, 0};
  Sample sample_;
  /// There is one for each of the profile's ways.
  std::vector<Way> ways_;
  Rate listing_;
  bool fills_batches_ = true;
  Profile profile_;
};

}  // namespace

std::vector<std::size_t> thread_counts(std::size_t threads) {
  std::vector<std::size_t> counts;
  for (std::size_t count = 1; count < threads; count *= 2) counts.push_back(count);
  counts.push_back(threads);
  return counts;
}

Profile measure(const Request& request, const std::function<void(const std::string&)>& announce) {
  if (std::isnan(request.seconds) || request.seconds <= 0 || request.seconds > kLongestSeconds)
    fail<UsageError>("--seconds must be above 0 and at most {}", kLongestSeconds);
  const JobOptions& options = request.options;
  if (options.report) check_report_path(*options.report, kProfileKey);
  announce("setting up");
  return Profiler(request, announce).run();
}

std::string_view name_of(Medium source) {
  constexpr std::array<std::string_view, 4> kNames{"unknown", "page cache", "storage",
                                                   "page cache and storage"};
  return kNames.at(static_cast<std::size_t>(source));
}

std::string_view name_of(Stage stage) { return kStageNames.at(static_cast<std::size_t>(stage)); }

}  // namespace ringfold::profile
