#include "run/follow.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <list>
#include <map>
#include <thread>
#include <utility>

#include "input/input_names.hpp"
#include "job/options/option_table.hpp"
#include "platform/stopwatch.hpp"
#include "run/job_report.hpp"
#include "run/report_file.hpp"
#include "source/live_scan.hpp"

namespace ringfold {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};
/// After so long, a round gives its turn only to the scans that have grown lately.
constexpr double kRoundSeconds = 0.2;
constexpr double kLatelySeconds = 2;
/// A file is often unreadable for a moment while it is written, which is worth no word.
constexpr double kLastingObstacleSeconds = 2;

/// An error that has been there for a while.
class Obstacle {
 public:
  std::optional<std::string> note(const std::string& text) {
    if (std::exchange(text_, text) != text) since_.lap();
    if (text.empty() || since_.seconds() < kLastingObstacleSeconds) return std::nullopt;
    return "waiting: " + text;
  }

 private:
  std::string text_;
  Stopwatch since_;
};

struct Followed {
  ListedScan scan;
  /// Null before it can be opened, and once it has ended.
  std::unique_ptr<LiveScan> live{};
  ScanReport report{};
  std::exception_ptr failure{};
  Obstacle obstacle{};
  Stopwatch quiet{};
  Stopwatch since_polled{};
  /// Whether this run has published it, and so may replace or remove it.
  bool is_ours = false;

  [[nodiscard]] bool has_ended() const { return report.state != ScanState::waiting; }
};

class Follower {
 public:
  Follower(ScanList& list, const JobObserver& observer)
      : list_(list),
        options_(list.settings().options),
        observer_(observer),
        idle_seconds_(options_.idle_timeout.value_or(kDefaultIdleSeconds)),
        crew_(list.settings()) {}

  TaskResults run() {
    if (options_.report) {
      check_report_path(*options_.report);
      crew_.watch_energy();
    }
    crew_.warn(observer_, crew_.device().warning());
    if (!list_.to_folder() && !options_.overwrite && !options_.resume)
      OutputFile(list_.main_output()).check_absent();
    crew_.begin_energy();
    for (bool idle = false; !idle && keep_going(); std::this_thread::sleep_for(kPollInterval)) {
      // Decided before the round, so that the last round sees all that came within the time.
      idle = quiet_.seconds() > idle_seconds_;
      look();
      idle = !poll_all(idle) && idle;
      if (!list_.to_folder() && !followed_.empty() && followed_.front().has_ended()) break;
    }
    // For the error that says what was never found.
    if (followed_.empty() && !stopped_) take_on(list_.look());
    report_left_out(true);
    for (Followed& own : followed_) {
      if (!own.has_ended() && !stopped_) end(own);
    }
    return results();
  }

 private:
  bool keep_going() {
    if (observer_.on_progress && rows_seen_ > 0)
      observer_.on_progress({rows_seen_, std::min(integrated_, rows_seen_), 0});
    stopped_ = stopped_ || (observer_.should_stop && observer_.should_stop());
    return !stopped_;
  }

  template <class Work>
  void attempt(Followed& own, Work work) {
    try {
      work();
    } catch (const Error& error) {
      // The workers' failure is not this scan's alone.
      if (WorkerPool* pool = crew_.pool()) pool->drain([] { return true; });
      own.live.reset();
      own.failure = std::current_exception();
      mark_failed(own.report, error);
    }
  }

  void look() {
    std::vector<ListedScan> scans;
    try {
      scans = list_.look();
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      crew_.warn(observer_, obstacle_.note(error.what()));
      return;
    }
    obstacle_.note("");
    report_left_out();
    take_on(std::move(scans));
    drop_claimed();
  }

  /// A file that is still being written may yet become a scan, so only what lasts is told.
  void report_left_out(bool is_last_look = false) {
    for (const std::string& warning : list_.found().warnings) {
      if (left_out_since_[warning].seconds() > kLastingObstacleSeconds || is_last_look)
        crew_.warn(observer_, warning);
    }
  }

  void take_on(std::vector<ListedScan> scans) {
    std::vector<ListedScan> fresh;
    std::ranges::copy_if(scans, std::back_inserter(fresh),
                         [&](const ListedScan& scan) { return !by_output_.contains(scan.output); });
    if (!fresh.empty()) {
      list_.check_outputs(fresh);
      quiet_.lap();
    }
    for (ListedScan& scan : scans) {
      Followed*& own = by_output_[scan.output];
      if (own == nullptr) own = &followed_.emplace_back(scan);
      const bool changed = scan.rows != own->scan.rows || scan.inputs != own->scan.inputs ||
                           scan.error != own->scan.error;
      if (changed && own->has_ended() && scan.error.empty()) {
        own->report = {};
        own->failure = nullptr;
      }
      if (changed) own->quiet.lap();
      own->scan = std::move(scan);
    }
  }

  /// BLISS may write the dataset that names a scan's Lima files only after those files.
  void drop_claimed() {
    std::erase_if(followed_, [&](Followed& own) {
      if (!list_.found().claimed_files.contains(own.scan.file)) return false;
      if (own.live) own.live->withdraw();
      std::error_code ignored;
      if (own.is_ours) std::filesystem::remove(own.scan.output, ignored);
      by_output_.erase(own.scan.output);
      return true;
    });
  }

  /// Whether any scan has grown.
  bool poll_all(bool every_one) {
    std::vector<std::pair<double, Followed*>> by_turn;
    for (Followed& own : followed_) {
      if (!own.has_ended()) by_turn.emplace_back(-own.since_polled.seconds(), &own);
    }
    std::ranges::stable_sort(by_turn, {}, &std::pair<double, Followed*>::first);
    const std::size_t before = integrated_;
    const Stopwatch round;
    for (const auto& [turn, own] : by_turn) {
      const bool is_due = every_one || own == latest_ || own->quiet.seconds() < kLatelySeconds ||
                          round.seconds() < kRoundSeconds;
      if (is_due && !stopped_) attempt(*own, [this, own = own] { poll(*own); });
    }
    return integrated_ > before;
  }

  Task task_for(const Followed& own) const {
    ListedScan scan = own.scan;
    if (!scan.inputs.empty() && !list_.to_folder()) scan.error.clear();
    Task task = list_.task_for(scan);
    if (own.is_ours) {
      task.settings.options.overwrite = true;
      task.settings.options.resume = false;
    }
    return task;
  }

  void poll(Followed& own) {
    const bool idle = own.quiet.seconds() > idle_seconds_;
    own.since_polled.lap();
    if (!own.live && (own.scan.error.empty() || (!list_.to_folder() && !own.scan.inputs.empty()))) {
      Task task = task_for(own);
      if (task.settings.options.resume && identify(own.scan.output)) {
        const OpenedTask opened(task, crew_.calibrations());
        for (const std::string& note : opened.notes) crew_.warn(observer_, note);
        if (opened.finished_status) {
          own.report = opened.survey();
          return;
        }
        task = opened.task;
      }
      own.live = std::make_unique<LiveScan>(std::move(task), crew_, observer_);
    }
    std::size_t rows = 0;
    if (own.live) {
      own.live->set_inputs(own.scan.inputs);
      const Stopwatch busy;
      rows_seen_ -= own.live->rows_seen();
      rows = own.live->poll([&] { return keep_going(); });
      rows_seen_ += own.live->rows_seen();
      if (rows > 0) busy_seconds_ += busy.seconds();
    }
    crew_.warn(observer_,
               own.obstacle.note(own.live && own.scan.error.empty() ? own.live->obstacle()
                                                                    : own.scan.error));
    if (rows > 0) {
      integrated_ += rows;
      latest_ = &own;
      own.quiet.lap();
      quiet_.lap();
    }
    // A folder or a glob may gain files however whole its present one is.
    const bool whole = own.live && own.live->is_whole() && (list_.to_folder() || names_one_file());
    if (!stopped_ && (whole || (list_.to_folder() && idle && rows == 0))) end(own);
  }

  [[nodiscard]] bool names_one_file() const {
    const std::string path =
        parse_input_name(list_.settings().modules.front().files.inputs.front()).path;
    return identify(path) && !is_folder(path);
  }

  void end(Followed& own) {
    std::optional<Task> task;
    std::size_t done_live = 0;
    attempt(own, [&] {
      if (!own.scan.error.empty()) {
        if (own.live && own.live->rows_done() == 0) own.live->withdraw();
        throw Error(own.scan.error);
      }
      if (own.live) done_live = own.live->rows_done();
      task = own.live ? own.live->hand_over() : task_for(own);
    });
    own.live.reset();
    if (!task) return;
    JobObserver quiet_observer = observer_;
    quiet_observer.on_progress = nullptr;
    TaskList tasks{{0}, [&](std::size_t) { return *task; }, true};
    TaskResults results = run_tasks(crew_, tasks, quiet_observer);
    stopped_ |= results.report.interrupted;
    own.report = results.report.scans.front();
    own.failure = results.failures.front();
    busy_seconds_ += results.report.seconds;
    for (const auto& [stage, seconds] : results.report.stage_seconds)
      stage_seconds_[stage] += seconds;
    if (own.report.state != ScanState::done) return;
    own.is_ours = true;
    integrated_ += own.report.done - std::min(done_live, own.report.done);
    own.report.output = own.scan.output;
    list_.write_master_for({own.report});
  }

  TaskResults results() {
    TaskResults results;
    JobReport& report = results.report;
    std::vector<ListedScan> scans;
    for (Followed& own : followed_) {
      if (own.live && !own.has_ended()) {
        own.report.state = ScanState::unfinished;
        own.report.frames = own.live->rows_seen();
        own.report.done = own.live->rows_done();
      }
      scans.push_back(own.scan);
      report.scans.push_back(own.report);
      results.failures.push_back(own.failure);
    }
    list_.label(scans, report);
    crew_.fill_in(report);
    results.energy = crew_.end_energy();
    add_stage_seconds(report, stage_seconds_);
    report.interrupted = stopped_;
    report.integrated = std::min(integrated_, report.done);
    report.seconds = busy_seconds_;
    return results;
  }

  ScanList& list_;
  const JobOptions& options_;
  const JobObserver& observer_;
  double idle_seconds_;
  Crew crew_;
  std::list<Followed> followed_;
  std::map<std::string, Followed*> by_output_;
  /// Only compared.
  const Followed* latest_ = nullptr;
  Obstacle obstacle_;
  std::map<std::string, Stopwatch> left_out_since_;
  Stopwatch quiet_;
  std::size_t rows_seen_ = 0;
  std::size_t integrated_ = 0;
  double busy_seconds_ = 0;
  std::map<std::string, double> stage_seconds_;
  bool stopped_ = false;
};

}  // namespace

TaskResults follow(ScanList& list, const JobObserver& observer) {
  return Follower(list, observer).run();
}

}  // namespace ringfold
