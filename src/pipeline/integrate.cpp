#include "ringfold/integrate.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/interruption.hpp"
#include "base/stopwatch.hpp"
#include "machine/placement.hpp"
#include "output/nxazint.hpp"
#include "pipeline/batcher.hpp"
#include "pipeline/checkpoints.hpp"
#include "pipeline/job.hpp"
#include "pipeline/job_output.hpp"
#include "pipeline/provenance.hpp"
#include "pipeline/report_file.hpp"
#include "pipeline/tally.hpp"
#include "pipeline/worker_pool.hpp"

namespace ringfold {
namespace {

std::size_t count_rows(const std::vector<FrameStatus>& status, FrameStatus kind) {
  return static_cast<std::size_t>(std::ranges::count(status, kind));
}

class Job {
 public:
  /// Makes every check that costs little, and writes nothing.
  Job(const JobOptions& options, Attachments attachments, const JobObserver& observer)
      : observer_(observer),
        settings_(read_settings(options, std::move(attachments))),
        options_(settings_.options),
        topology_(detect_topology()),
        threads_(options_.threads ? static_cast<std::size_t>(*options_.threads)
                                  : topology_.default_workers()),
        opening_device_(std::async(std::launch::async,
                                   [request = settings_.device] { return Device(request); })),
        source_(settings_),
        output_(settings_.output) {
    protect_inputs(settings_, source_.findings().links);
    if (!options_.overwrite && !options_.resume) output_.check_absent();
    if (options_.report) check_report_path(*options_.report, options_.overwrite);
    check_some_frame_is_there();
    report_.output = settings_.output;
    report_.frames = source_.rows();
  }

  JobReport run() {
    const Reduction reduction = make_reduction();
    Device device = opening_device_.get();
    for (const auto& warnings : {settings_.warnings, source_.findings().warnings}) {
      for (const std::string& warning : warnings) warn(warning);
    }
    warn(device.warning());
    report_.device = device.description();

    const ResultDescription description =
        describe_result({settings_, source_, reduction, device, observer_.command});
    if (const auto status = finished_already(output_, options_, description)) {
      report_.done = count_rows(*status, FrameStatus::done);
      report_.missing = count_rows(*status, FrameStatus::missing);
      report_.damaged = count_rows(*status, FrameStatus::damaged);
    } else {
      const bool resuming = options_.resume && output_.partial_exists();
      if (resuming) check_resumable(output_, options_, description.fingerprint);
      const auto engine = device.make_engine(reduction, threads_);
      if (!resuming)
        output_.create_partial(options_.overwrite,
                               [&](const std::string& path) { lay_out_result(path, description); });
      fill_rows(*engine, description);
    }
    if (options_.report) write_text_file(*options_.report, report_as_json(report_));
    return report_;
  }

 private:
  void warn(const std::optional<std::string>& warning) const {
    if (warning && observer_.on_warning) observer_.on_warning(*warning);
  }

  [[noreturn]] static void fail_unreadable(const std::vector<std::string>& faults) {
    fail("no frame could be read: {}", fmt::join(faults, "\n  "));
  }

  /// Saves planning, and laying out a large file, for a job whose sources are all absent.
  void check_some_frame_is_there() {
    for (std::size_t row = 0; row < source_.rows(); ++row) {
      check_interruption();
      if (source_.seems_present(row)) return;
    }
    const Frame first = source_.row(0);
    if (const Fault* fault = first.fault()) fail_unreadable({first.place() + ": " + fault->reason});
  }

  Reduction make_reduction() {
    Reduction reduction = source_.describe_frames();
    reduction.stack_stats = options_.stack_stats;
    for (const OutputSettings& output : settings_.outputs) {
      try {
        reduction.patterns.push_back(
            {std::make_shared<const Plan>(make_plan(source_.modules(), output.binning, threads_)),
             output.statistic});
      } catch (const Error& error) {
        if (output.name.empty()) throw;
        fail("the output {}: {}", output.name, error.what());
      }
    }
    return reduction;
  }

  void fill_rows(Engine& engine, const ResultDescription& description) {
    const ResultLayout layout = locate_arrays(output_.partial_path(), description);
    std::vector<FrameStatus> status =
        read_frame_status(output_.partial(), layout, description.rows);
    if (layout.stack && count_rows(status, FrameStatus::done) > 0) {
      warn("--stack-stats keeps its sums in memory, so every frame is read again");
      std::ranges::fill(status, FrameStatus::pending);
    }
    const std::size_t done_earlier = count_rows(status, FrameStatus::done);
    const std::size_t to_do = description.rows - done_earlier;
    report_.threads = std::clamp<std::size_t>(to_do, 1, engine.worker_count(threads_));

    RowWriter writer(output_.partial(), description, layout);
    Tally tally(writer, source_.suspects());
    Checkpoints checkpoints(writer);
    // A stop waits for the batches under way, so summing must not make those longer.
    const std::size_t batch_rows = divide_up(engine.batch_frames(), settings_.frames_per_row);
    Batcher batcher(source_, std::move(status), batch_rows, report_.threads);
    WorkerPool pool(engine, tally, place_workers(topology_, report_.threads));
    report_.setup_seconds = watch_.lap();

    pool.run([&] { return batcher.next(); },
             [&] {
               checkpoints.check();
               const std::size_t finished = tally.finished();
               if (observer_.on_progress) {
                 observer_.on_progress({description.rows, done_earlier + finished,
                                        static_cast<double>(finished) / watch_.seconds()});
               }
               return !observer_.should_stop || !observer_.should_stop();
             });
    checkpoints.finish();
    tally.fill_in(report_);
    report_.done = done_earlier + report_.integrated;
    report_.interrupted = tally.finished() < to_do;
    if (!report_.interrupted && layout.stack)
      write_stack_images(output_.partial(), *layout.stack, engine.take_stack_sums());
    if (!report_.interrupted) publish();
    report_.seconds = watch_.lap();
    record_stages(pool.stage_seconds());
    warn(source_.suspects().warning());
  }

  void publish() {
    if (report_.done == 0) {
      output_.discard_partial();
      fail_unreadable(report_.faults);
    }
    output_.publish(options_.overwrite);
  }

  void record_stages(const StageSeconds& seconds) {
    for (std::size_t stage = 0; stage < seconds.size(); ++stage) {
      if (seconds.at(stage) > 0)
        report_.stage_seconds.emplace(kStageNames.at(stage), seconds.at(stage));
    }
    report_.limit = kStageNames.at(
        static_cast<std::size_t>(std::ranges::max_element(seconds) - seconds.begin()));
  }

  Stopwatch watch_;
  const JobObserver& observer_;
  Settings settings_;
  const JobOptions& options_;
  Topology topology_;
  std::size_t threads_;
  /// A GPU opens while the inputs are examined and the plan is built.
  std::future<Device> opening_device_;
  RowSource source_;
  OutputFile output_;
  JobReport report_;
};

}  // namespace

JobReport run_job(const JobOptions& options, Attachments attachments, const JobObserver& observer) {
  return Job(options, std::move(attachments), observer).run();
}

JobReport integrate(const JobOptions& options, const JobObserver& observer) {
  return run_job(options, {}, observer);
}

}  // namespace ringfold
