#include "run/follow.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <thread>
#include <utility>

#include "input/input_names.hpp"
#include "job/options/option_table.hpp"
#include "job/past_lives.hpp"
#include "job/protection.hpp"
#include "run/loop.hpp"

namespace ringfold {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};
/// After so long, a round gives its turn only to the scans that have grown lately.
constexpr double kRoundSeconds = 0.2;
constexpr double kLatelySeconds = 2;
/// A file is often unreadable for a moment while it is written, which is worth no word.
constexpr double kLastingObstacleSeconds = 2;

/// Holds back an error until it has been there for a while.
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
  ScanRun* run;
  Obstacle obstacle{};
  Stopwatch quiet{};
  Stopwatch since_turn{};
};

class Follower {
 public:
  Follower(ScanList& list, Observer& observer)
      : list_(list),
        options_(list.settings().options),
        observer_(observer),
        idle_seconds_(options_.idle_timeout.value_or(kDefaultIdleSeconds)),
        runtime_(list.settings()),
        loop_(runtime_, list.settings(), observer) {}

  Report run() {
    if (options_.report) check_report_path(*options_.report);
    observer_.warn(runtime_.device().warning());
    if (!list_.to_folder() && !options_.overwrite && !options_.resume &&
        !was_begun_in_past_life(list_.main_output()))
      OutputFile(list_.main_output()).check_absent();
    runtime_.begin_energy();
    for (bool idle = false; !idle && loop_.keep_going();) {
      // This is decided before the round, so that the last round sees all that came in time.
      idle = quiet_.seconds() > idle_seconds_;
      look();
      idle = !give_turns(idle) && idle;
      if (!list_.to_folder() && !followed_.empty() && loop_.runs().front().has_ended) break;
      if (!idle) std::this_thread::sleep_for(kPollInterval);
    }
    // This look throws the error that says what was never found.
    if (followed_.empty() && !loop_.has_stopped()) take_on(list_.look());
    report_left_out(true);
    for (ScanRun& run : loop_.runs()) {
      if (!run.has_ended && !loop_.has_stopped()) give_last_turn(run);
    }
    Report report = loop_.finish();
    report.interrupted = loop_.has_stopped();
    report.setup_seconds = 0;
    report.seconds = busy_seconds_;
    report.energy = runtime_.end_energy();
    return report;
  }

 private:
  void look() {
    std::vector<Scan> scans;
    try {
      scans = list_.look();
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      tell_of(obstacle_, error.what());
      return;
    }
    tell_of(obstacle_, "");
    report_left_out(false);
    take_on(std::move(scans));
    drop_claimed();
  }

  void tell_of(Obstacle& obstacle, const std::string& text) {
    if (auto lasting = obstacle.note(text)) observer_.notify({Notice::Kind::wait, *lasting});
  }

  /// A file that is still being written may yet become a scan, so only what lasts is told.
  void report_left_out(bool is_last_look) {
    for (const std::string& warning : list_.found().warnings) {
      if (left_out_since_[warning].seconds() > kLastingObstacleSeconds || is_last_look)
        observer_.warn(warning);
    }
  }

  void take_on(std::vector<Scan> scans) {
    std::vector<Scan> fresh;
    std::ranges::copy_if(scans, std::back_inserter(fresh),
                         [&](const Scan& scan) { return !followed_.contains(scan.output); });
    if (!fresh.empty()) {
      list_.check_outputs(fresh);
      quiet_.lap();
    }
    for (const Scan& scan : fresh) followed_.emplace(scan.output, Followed{&loop_.add(scan)});
    for (Scan& scan : scans) {
      Followed& own = followed_.at(scan.output);
      ScanRun& run = *own.run;
      if (scan.rows != run.scan.rows || scan.inputs != run.scan.inputs ||
          scan.error != run.scan.error) {
        own.quiet.lap();
        if (scan.error.empty()) run.has_ended = false;
      }
      scan.may_grow = true;
      scan.replaces_result = run.scan.replaces_result;
      run.scan = std::move(scan);
    }
  }

  /// BLISS may write the dataset that names a scan's Lima files only after those files.
  void drop_claimed() {
    std::erase_if(followed_, [&](const auto& item) {
      ScanRun& run = *item.second.run;
      if (!list_.found().claimed_files.contains(run.scan.file)) return false;
      std::error_code ignored;
      if (run.scan.replaces_result) std::filesystem::remove(run.scan.output, ignored);
      loop_.withdraw(run);
      return true;
    });
  }

  /// Returns whether any scan has grown.
  bool give_turns(bool to_every_one) {
    std::vector<std::pair<double, Followed*>> by_wait;
    for (const ScanRun& run : loop_.runs()) {
      Followed& own = followed_.at(run.scan.output);
      if (!run.has_ended) by_wait.emplace_back(-own.since_turn.seconds(), &own);
    }
    std::ranges::stable_sort(by_wait, {}, &std::pair<double, Followed*>::first);
    bool has_grown = false;
    const Stopwatch round;
    for (const auto& [wait, own] : by_wait) {
      const bool is_due = to_every_one || own->run->scan.output == latest_output_ ||
                          own->quiet.seconds() < kLatelySeconds || round.seconds() < kRoundSeconds;
      if (is_due && !loop_.has_stopped()) has_grown |= give_turn(*own);
    }
    return has_grown;
  }

  /// Returns whether the scan has grown.
  bool give_turn(Followed& own) {
    ScanRun& run = *own.run;
    const Scan& scan = run.scan;
    const bool is_idle = own.quiet.seconds() > idle_seconds_;
    const std::size_t rows_before = run.source ? run.report.done : 0;
    own.since_turn.lap();
    // Joined files can be followed up to the first one that cannot be opened yet.
    if (run.source || scan.error.empty() || (!list_.to_folder() && !scan.inputs.empty()))
      loop_.take_turn(run, true);
    if (run.has_ended) return false;

    const Outline unopened;
    const Outline& outline = run.source ? run.source->outline() : unopened;
    tell_of(own.obstacle, scan.error.empty() ? outline.obstacle : scan.error);
    const bool has_grown = run.source && run.report.done != rows_before;
    if (has_grown) {
      busy_seconds_ += own.since_turn.seconds();
      latest_output_ = scan.output;
      own.quiet.lap();
      quiet_.lap();
    }
    // A folder or a glob may gain files, however whole its present one is.
    const bool is_whole = outline.is_complete && run.report.done == outline.rows &&
                          (list_.to_folder() || names_one_file());
    if (!loop_.has_stopped() && (is_whole || (list_.to_folder() && is_idle && !has_grown)))
      give_last_turn(run);
    return has_grown;
  }

  [[nodiscard]] bool names_one_file() const {
    const std::string path =
        parse_input_name(list_.settings().modules.front().files.inputs.front()).path;
    return identify(path) && !is_folder(path);
  }

  void give_last_turn(ScanRun& run) {
    const Stopwatch busy;
    run.scan.may_grow = false;
    loop_.take_turn(run, true);
    loop_.drain();
    busy_seconds_ += busy.seconds();
    if (run.report.state != ScanState::done) return;
    run.scan.replaces_result = true;
    list_.write_master_for({run.report});
  }

  ScanList& list_;
  const JobOptions& options_;
  Observer& observer_;
  double idle_seconds_;
  Runtime runtime_;
  Loop loop_;
  /// The key is the scan's output.
  std::map<std::string, Followed> followed_;
  /// The scan that grew last has this output.
  std::string latest_output_;
  Obstacle obstacle_;
  std::map<std::string, Stopwatch> left_out_since_;
  Stopwatch quiet_;
  double busy_seconds_ = 0;
};

}  // namespace

Report follow(ScanList& list, Observer& observer) { return Follower(list, observer).run(); }

}  // namespace ringfold
