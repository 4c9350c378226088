#include "run/receive.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <thread>
#include <utility>

#include "hdf5/turns.hpp"
#include "job/series_places.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"
#include "run/loop.hpp"
#include "run/unsaved_rows.hpp"
#include "source/stream_source.hpp"
#include "stream/recorder.hpp"

namespace ringfold {
namespace {

constexpr std::chrono::milliseconds kPause{5};
/// Each turn ends with a wait for the disk, and fuller batches cost less.
constexpr double kLeastRoundSeconds = 0.08;
constexpr double kBehindSeconds = 3;
/// After its last frame, a series waits so long for its end, and longer if that is passed on.
constexpr double kEndPatienceSeconds = 0.3;
constexpr double kRelayedEndPatienceSeconds = 2;

/// It has a series for each geometry.
struct LiveScan {
  std::vector<std::shared_ptr<Series>> series;
  ScanRun* run;

  [[nodiscard]] bool has_ended() const {
    return std::ranges::all_of(series, [](const auto& own) { return own->state().has_ended; });
  }
  [[nodiscard]] bool has_unsaved_frames() const {
    return std::ranges::any_of(series, [](const auto& own) { return own->state().unsaved > 0; });
  }
};

class Receiver {
 public:
  Receiver(const ScanList& list, Observer& outer)
      : list_(list),
        settings_(list.settings()),
        outer_(outer),
        observer_(own_caller(), [&outer](const Notice& notice) { outer.notify(notice); }),
        runtime_(settings_),
        loop_(runtime_, settings_, observer_) {
    check_stream_counters(settings_);
    for (std::size_t i = 0; i < settings_.modules.size(); ++i)
      places_.emplace_back(settings_, i, list.to_folder());
  }

  Reception run() {
    if (settings_.options.resume) add_saved();
    if (list_.to_folder() || saved_.empty()) connect();
    runtime_.begin_energy();
    try {
      for (bool has_work = true; has_work && loop_.keep_going();) has_work = do_round();
    } catch (const std::exception& error) {
      save_rest_of_series(error.what());
      throw;
    }
    for (Recorder& recorder : recorders_) recorder.stop();
    wait_for_recorders();
    take_on_series();
    for (const LiveScan& scan : live_) {
      note_saving_failures(scan);
      if (scan.series.front()->state().frames == 0) loop_.withdraw(*scan.run);
    }
    for (const Recorder& recorder : recorders_) recorder.check();
    Report report = loop_.finish();
    // A folder is always ended by an interruption, which counts only if it has cut something short.
    report.interrupted |= is_asked_to_stop_ && report.scans.empty();
    report.setup_seconds = 0;
    report.seconds = busy_seconds_;
    report.energy = runtime_.end_energy();
    return {std::move(report), saving_failure_};
  }

 private:
  JobObserver own_caller() {
    JobObserver caller = outer_.caller();
    caller.should_stop = [this, ask = caller.should_stop] {
      pass_on_notices();
      is_asked_to_stop_ = is_asked_to_stop_ || (ask && ask());
      if (!is_asked_to_stop_) return false;
      for (Recorder& recorder : recorders_) recorder.stop();
      // Frames that are only in memory cannot wait for a resume.
      return !settings_.options.no_raw || !has_series_left();
    };
    return caller;
  }

  [[nodiscard]] bool has_series_left() const {
    return !live_.empty() || !std::ranges::all_of(recorders_, &Recorder::has_ended) ||
           !has_taken_last_;
  }

  void pass_on_notices() {
    for (Recorder& recorder : recorders_) {
      for (auto& [text, is_wait] : recorder.take_notices())
        observer_.notify({is_wait ? Notice::Kind::wait : Notice::Kind::warning, std::move(text)});
    }
    if (live_.empty() || round_.seconds() < kBehindSeconds || settings_.options.frames) return;
    const bool has_frames = live_.front().series.front()->state().frames > 0;
    if (!has_frames || std::ranges::all_of(recorders_, &Recorder::has_ended)) return;
    observer_.warn(
        fmt::format("{}: the curves have fallen more than {} s behind the detector{}",
                    live_.front().run->scan.name, kBehindSeconds,
                    settings_.options.no_raw ? "" : ", but saving goes on ahead of them"));
  }

  void connect() {
    const JobOptions& options = settings_.options;
    SeriesRules rules{frame_set_options(options).channel,
                      options.idle_timeout,
                      0,
                      options.relay ? kRelayedEndPatienceSeconds : kEndPatienceSeconds,
                      {}};
    if (options.map && !options.frames) {
      rules.least_frames = std::min(static_cast<std::size_t>((*options.map)[0]) *
                                        static_cast<std::size_t>((*options.map)[1]),
                                    limits::kFrames / settings_.frames_per_row) *
                           settings_.frames_per_row;
    }
    for (const SeriesPlaces& places : places_) places.check();
    if (!options.threads) runtime_.leave_cores_to_receiver();
    // A device that cannot be used is refused while the frames are still the detector's.
    if (settings_.device.kind != DeviceRequest::Kind::automatic)
      observer_.warn(runtime_.device().warning());
    for (std::size_t i = 0; i < places_.size(); ++i) {
      recorders_.emplace_back(RecorderOptions{
          parse_stream_address(settings_.modules[i].files.inputs.front()), options.relay,
          !list_.to_folder(), rules, std::bind_front(&SeriesPlaces::place, &places_[i])});
    }
    announced_.resize(recorders_.size());
  }

  [[nodiscard]] Scan scan_for(std::string name, std::string output) const {
    Scan scan{std::move(name), {}, std::move(output)};
    scan.is_in_folder = list_.to_folder();
    return scan;
  }

  /// Takes on the raw files of earlier runs. Those whose results are finished cost only a look.
  void add_saved() {
    for (const SeriesPlace& place : places_.front().list_saved()) {
      const bool is_finished = identify(place.output).has_value();
      const std::optional<RawRecord> record = read_raw_record(place.raw);
      if (is_finished && list_.to_folder() && !settings_.options.overwrite) continue;
      if (!is_finished && record && record->frames < record->planned_frames) {
        observer_.warn(fmt::format("{}: holds {} of the {} that were planned", place.raw,
                                   record->frames, count_of(record->planned_frames, "frame")));
      }
      ScanRun& run = loop_.add(scan_for(place.raw, place.output));
      Settings own = settings_for_series(settings_, run.scan);
      own.modules.front().files.inputs = {place.raw + "::" + kRawFrames};
      for (std::size_t i = 1; i < places_.size(); ++i) {
        const std::vector<SeriesPlace> others = places_[i].list_saved();
        if (others.empty()) fail("{}: has no raw file of geometry {} beside it", place.raw, i + 1);
        own.modules[i].files.inputs = {others.front().raw + "::" + kRawFrames};
      }
      run.open_own_source = [this, own, output = place.output] {
        observer_.warn(set_aside_unsaved_rows(own, output));
        return std::make_unique<FileSource>(own, runtime_.calibrations());
      };
      saved_.push_back(&run);
    }
  }

  void take_on_series() {
    const bool has_ended = std::ranges::all_of(recorders_, &Recorder::has_ended);
    for (std::size_t i = 0; i < recorders_.size(); ++i) {
      std::ranges::move(recorders_[i].take_series(), std::back_inserter(announced_[i]));
      std::erase_if(announced_[i], [](const auto& series) { return series->state().is_withdrawn; });
    }
    while (!announced_.empty() && std::ranges::none_of(announced_, &Announced::empty)) {
      std::vector<std::shared_ptr<Series>> series;
      for (Announced& own : announced_) {
        series.push_back(std::move(own.front()));
        own.pop_front();
      }
      ScanRun& run = loop_.add(scan_for(series.front()->title(), series.front()->place().output));
      run.scan.may_grow = true;
      run.open_own_source = [this, &run, series] {
        return std::make_unique<StreamSource>(settings_, run.scan, series, runtime_.calibrations());
      };
      live_.push_back({std::move(series), &run});
    }
    has_taken_last_ = has_ended;
  }

  void note_saving_failures(const LiveScan& scan) {
    for (const std::shared_ptr<Series>& series : scan.series) {
      const Series::State state = series->state();
      if (!saving_failure_.empty() || state.saving_failure.empty()) continue;
      saving_failure_ =
          fmt::format("{}; {} of {} were integrated without being saved", state.saving_failure,
                      state.unsaved, count_of(state.arrived, "frame"));
    }
  }

  void tell_of_failure(const LiveScan& scan, bool has_ended) {
    for (const std::shared_ptr<Series>& series : scan.series) series->abandon();
    const std::string& raw = scan.series.front()->place().raw;
    const bool is_saved = !raw.empty() && (!has_ended || identify(raw));
    if (!is_saved && !list_.to_folder() && !settings_.options.relay) {
      for (Recorder& recorder : recorders_) recorder.stop();
    } else {
      const char* which = scan.has_unsaved_frames() ? "only some" : "the";
      observer_.warn(scan.run->report.error +
                     (is_saved ? fmt::format("; {} frames are saved in {}", which, raw) : ""));
    }
  }

  /// Returns whether nothing is left to do for it.
  bool give_turn(LiveScan& scan) {
    ScanRun& run = *scan.run;
    const bool has_ended = scan.has_ended();
    for (const std::shared_ptr<Series>& series : scan.series) {
      const Series::State state = series->state();
      const bool is_void = state.has_ended && state.frames == 0 && list_.to_folder();
      if (!state.is_withdrawn && !is_void) continue;
      if (is_void) observer_.warn(series->title() + ": has ended without a frame");
      // The series of the other geometries wait for the one that takes its place.
      for (std::size_t i = 0; i < scan.series.size() && !is_void; ++i)
        announced_[i].push_front(scan.series[i]);
      loop_.withdraw(run);
      return true;
    }
    // Finishing needs a new file, for which a full disk has no room. The last curves must not go
    // with it.
    if (has_ended && run.result && scan.has_unsaved_frames()) take_turn(scan, false);
    if (!run.has_ended && !loop_.has_stopped()) take_turn(scan, has_ended);
    if (run.failure) tell_of_failure(scan, has_ended);
    if (!has_ended || !run.has_ended) return false;
    note_saving_failures(scan);
    run.open_own_source = nullptr;
    if (run.report.state == ScanState::done) list_.write_master_for({run.report});
    return true;
  }

  void take_turn(const LiveScan& scan, bool is_last) {
    ScanRun& run = *scan.run;
    const Stopwatch busy;
    const std::size_t rows_before = run.report.done;
    const bool was_full = std::ranges::any_of(recorders_, &Recorder::is_spool_full);
    run.scan.may_grow = !is_last;
    for (const std::shared_ptr<Series>& series : scan.series) {
      // A finished result vouches for its frames.
      if (is_last && identify(series->place().raw))
        File::open_input(series->place().raw).make_durable();
    }
    loop_.take_turn(run, true);
    if (is_last) loop_.drain();
    if (is_last || run.report.done != rows_before) {
      busy_seconds_ += busy.seconds();
    } else if (was_full && std::ranges::any_of(recorders_, &Recorder::is_spool_full)) {
      // Frames whose rows cannot be made would otherwise keep all later ones out.
      for (const std::shared_ptr<Series>& series : scan.series)
        series->release([](std::size_t /*frame*/) { return true; });
    }
  }

  /// Returns whether any work may be left.
  bool do_round() {
    round_.lap();
    take_on_series();
    for (auto scan = live_.begin(); scan != live_.end() && !loop_.has_stopped();)
      scan = give_turn(*scan) ? live_.erase(scan) : std::next(scan);
    if (!saved_.empty() && live_.empty() && !loop_.has_stopped()) {
      const Stopwatch busy;
      loop_.take_turn(*saved_.front(), true);
      loop_.drain();
      if (is_done(saved_.front()->report)) list_.write_master_for({saved_.front()->report});
      saved_.pop_front();
      busy_seconds_ += busy.seconds();
    }
    const bool has_work = has_series_left() || !saved_.empty();
    while (has_work && round_.seconds() < kLeastRoundSeconds) {
      std::this_thread::sleep_for(kPause);
      if (std::ranges::any_of(live_, &LiveScan::has_ended)) break;
    }
    return has_work;
  }

  void wait_for_recorders() {
    round_.lap();
    while (!std::ranges::all_of(recorders_, &Recorder::has_ended)) {
      hdf5::let_forks_pass();
      std::this_thread::sleep_for(kPause);
    }
    pass_on_notices();
  }

  /// A failure of the device is no reason to lose the frames that are on their way.
  void save_rest_of_series(const std::string& failure) {
    if (settings_.options.no_raw || live_.empty() || is_asked_to_stop_) return;
    observer_.warn(failure + "; the series that is under way is still saved");
    for (const LiveScan& scan : std::exchange(live_, {})) {
      for (const std::shared_ptr<Series>& series : scan.series) series->abandon();
    }
    for (Recorder& recorder : recorders_) recorder.stop_after_series();
    while (!std::ranges::all_of(recorders_, &Recorder::has_ended) &&
           !observer_.caller().should_stop()) {
      hdf5::let_forks_pass();
      std::this_thread::sleep_for(kPause);
    }
  }

  using Announced = std::deque<std::shared_ptr<Series>>;

  const ScanList& list_;
  const Settings& settings_;
  Observer& outer_;
  Observer observer_;
  Runtime runtime_;
  std::deque<SeriesPlaces> places_;
  std::deque<Recorder> recorders_;
  /// Each geometry's series wait here for those of the others.
  std::vector<Announced> announced_;
  std::list<LiveScan> live_;
  Loop loop_;
  std::deque<ScanRun*> saved_;
  Stopwatch round_;
  double busy_seconds_ = 0;
  bool is_asked_to_stop_ = false;
  bool has_taken_last_ = false;
  std::string saving_failure_;
};

}  // namespace

Reception receive(const ScanList& list, Observer& observer) {
  return Receiver(list, observer).run();
}

}  // namespace ringfold
