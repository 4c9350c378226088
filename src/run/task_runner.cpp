#include "run/task_runner.hpp"

#include <algorithm>
#include <chrono>
#include <list>
#include <numeric>
#include <thread>
#include <utility>

#include "platform/interruption.hpp"
#include "platform/stopwatch.hpp"
#include "run/job_report.hpp"
#include "run/provenance.hpp"
#include "run/result_job.hpp"
#include "source/batcher.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kMostOpenResults = 32;
constexpr std::chrono::milliseconds kRetryInterval{250};
constexpr std::chrono::milliseconds kLongestPublishing{500};

class TaskRunner {
 public:
  TaskRunner(Crew& crew, const TaskList& tasks, const JobObserver& observer)
      : crew_(crew),
        tasks_(tasks),
        observer_(observer),
        listed_rows_(std::reduce(tasks.rows.begin(), tasks.rows.end())),
        total_rows_(listed_rows_) {
    results_.report.scans.resize(tasks.rows.size());
    results_.failures.resize(tasks.rows.size());
  }
  TaskRunner(const TaskRunner&) = delete;
  TaskRunner& operator=(const TaskRunner&) = delete;

  /// No worker may still be writing when a job goes.
  ~TaskRunner() {
    if (WorkerPool* pool = crew_.pool()) pool->abandon();
  }

  TaskResults run() {
    for (std::size_t number = 0; number < tasks_.rows.size() && !stopped_; ++number) {
      if (auto opened = open(number)) begin(number, std::move(opened));
      const std::size_t most =
          std::clamp<std::size_t>(descriptor_limit() / 16, 1, kMostOpenResults);
      reap(most);
      if (number + 1 < tasks_.rows.size()) keep_going();
    }
    drain();
    JobReport& report = results_.report;
    add_up_scans(report);
    report.interrupted =
        stopped_ && std::ranges::any_of(report.scans, [](const ScanReport& scan) {
          return scan.state == ScanState::waiting || scan.state == ScanState::unfinished;
        });
    (begun_ ? report.seconds : report.setup_seconds) = watch_.seconds();
    if (std::ranges::count(results_.failures, nullptr) > 0) crew_.fill_in(report);
    return std::move(results_);
  }

 private:
  struct Running {
    std::size_t number;
    std::unique_ptr<ResultJob> job;
  };

  /// Returns false, and notes the failure, if `work` throws one.
  template <class Work>
  bool attempt(std::size_t number, Work work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      results_.failures[number] = std::current_exception();
      mark_failed(results_.report.scans[number], error);
      return false;
    }
  }

  bool keep_going() {
    if (observer_.on_progress && begun_) {
      std::size_t kept = 0;
      std::size_t finished = 0;
      for (const Running& running : running_) {
        kept += running.job->rows_kept();
        finished += running.job->finished();
      }
      observer_.on_progress({total_rows_, ended_rows_ + kept + finished,
                             static_cast<double>(worked_rows_ + finished) / watch_.seconds()});
    }
    stopped_ = stopped_ || (observer_.should_stop && observer_.should_stop());
    return !stopped_;
  }

  /// Null if there is nothing to do.
  std::unique_ptr<OpenedTask> open(std::size_t number) {
    ScanReport& report = results_.report.scans[number];
    std::unique_ptr<OpenedTask> opened;
    total_rows_ -= tasks_.rows[number];
    for (bool patient = false; !attempt(number, [&] {
           Task task = tasks_.task(number);
           patient = !task.due_fingerprint.empty();
           opened = std::make_unique<OpenedTask>(std::move(task), crew_.calibrations());
         });) {
      if (!patient || waiting_.seconds() >= tasks_.patience_seconds || !keep_going())
        return nullptr;
      crew_.warn(observer_, fmt::format("{} for up to {:.0f} s: {}", kRetryWarning,
                                        tasks_.patience_seconds, report.error));
      std::this_thread::sleep_for(kRetryInterval);
      results_.failures[number] = nullptr;
      report = {};
    }
    for (const std::string& note : opened->notes) crew_.warn(observer_, note);
    if (!opened->finished_status) return opened;
    report = opened->survey();
    total_rows_ += report.frames;
    ended_rows_ += report.frames;
    return nullptr;
  }

  void begin(std::size_t number, std::unique_ptr<OpenedTask> opened) {
    const Settings& settings = opened->task.settings;
    RowSource& source = opened->source;
    // All shards of a job must come to the same device.
    const std::size_t rows =
        std::max({listed_rows_, tasks_.job_rows,
                  source.part_facts() ? source.part_facts()->whole_rows : source.rows()});
    crew_.tell_size(settings,
                    static_cast<double>(rows) * static_cast<double>(source.pixels_per_row()));
    if (!crew_.has_plans_for(source)) drain();
    const Plans* plans = nullptr;
    if (stopped_ || !attempt(number, [&] { plans = &crew_.plans_for(settings, source); })) return;
    const Device& device = crew_.device();
    for (const auto& warnings : {settings.warnings, source.findings().warnings}) {
      for (const std::string& warning : warnings) crew_.warn(observer_, warning);
    }
    crew_.warn(observer_, device.warning());

    const bool comes_last = number + 1 == tasks_.rows.size();
    WorkerPool& pool = crew_.start(comes_last && !tasks_.more_follow ? std::optional(source.rows())
                                                                     : std::nullopt);
    const bool takes_sums = settings.options.stack_stats && !opened->task.leaves_stack_sums;
    if (!attempt(number, [&] { start_job(number, std::move(opened), *plans); }) || stopped_) return;
    ResultJob& job = *running_.back().job;
    if (job.repeats_rows()) {
      crew_.warn(observer_, fmt::format("{}, so every frame is read again",
                                        takes_sums ? "--stack-stats keeps its sums in memory"
                                                   : "the inputs were still being written"));
    }
    total_rows_ += source.rows();
    if (!std::exchange(begun_, true)) results_.report.setup_seconds = watch_.lap();
    crew_.begin_energy();
    feed(job, pool, comes_last);
    if (takes_sums || job.has_failed()) {
      pool.drain([&] { return keep_going(); });
      job.close(takes_sums ? crew_.take_stack_sums() : std::vector<PixelSums>());
    }
  }

  /// Laying out a large result takes a while, so the observer may stop it.
  void start_job(std::size_t number, std::unique_ptr<OpenedTask> opened, const Plans& plans) {
    ResultDescription description = describe_result(
        {opened->task.settings, opened->source, plans, crew_.device(), observer_.command});
    if (opened->task.leaves_stack_sums) description.stack_shape.reset();
    try {
      const InterruptionScope scope(observer_.should_stop);
      running_.push_back({number, std::make_unique<ResultJob>(
                                      std::move(opened), std::move(description), crew_.threads())});
    } catch (const Interrupted&) {
      stopped_ = true;
    }
  }

  void feed(ResultJob& job, WorkerPool& pool, bool comes_last) {
    Batcher batcher(job.source(), job.earlier_status(), crew_.batch_frames(), pool.workers(),
                    comes_last);
    while (std::optional<Batch> batch = job.has_failed() ? std::nullopt : batcher.next()) {
      if (!pool.feed(std::move(*batch), job, [&] { return keep_going(); })) break;
    }
    job.source().close_inputs();
  }

  void drain() {
    if (WorkerPool* pool = crew_.pool()) pool->drain([&] { return keep_going(); });
    for (const Running& running : running_) running.job->close();
    reap(0);
  }

  /// Collects the jobs that have ended, and waits for the oldest until only `most` are left.
  void reap(std::size_t most) {
    for (auto running = running_.begin(); running != running_.end();) {
      ResultJob& job = *running->job;
      // After a stop, a job's last batches never come.
      if (!job.has_ended() && (running_.size() <= most || (stopped_ && most > 0))) {
        ++running;
        continue;
      }
      // Nor do they if a worker has failed, which a drain would tell.
      if (most > 0 && !job.has_ended(kLongestPublishing)) {
        drain();
        return;
      }
      ScanReport& report = results_.report.scans[running->number];
      if (attempt(running->number, [&] { report = job.end(); }))
        results_.report.integrated += report.done - job.rows_kept();
      ended_rows_ += job.source().rows();
      worked_rows_ += job.finished();
      running = running_.erase(running);
    }
  }

  Crew& crew_;
  const TaskList& tasks_;
  const JobObserver& observer_;
  Stopwatch watch_;
  Stopwatch waiting_;
  TaskResults results_;
  std::list<Running> running_;
  std::size_t listed_rows_;
  /// Those, as corrected by each task that is opened.
  std::size_t total_rows_;
  std::size_t ended_rows_ = 0;
  /// Those of them that this run did.
  std::size_t worked_rows_ = 0;
  bool begun_ = false;
  bool stopped_ = false;
};

}  // namespace

TaskResults run_tasks(Crew& crew, const TaskList& tasks, const JobObserver& observer) {
  return TaskRunner(crew, tasks, observer).run();
}

}  // namespace ringfold
