#include "run/loop.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "hdf5/turns.hpp"
#include "job/past_lives.hpp"
#include "platform/interruption.hpp"
#include "result/row_factors.hpp"
#include "run/parts.hpp"
#include "run/row_loop.hpp"
#include "source/file_source.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kMostOpenResults = 32;
constexpr std::chrono::milliseconds kLongestPublishing{500};

/// Rows are written by offset, so a file cannot grow. That of a growing scan has room to spare, and
/// when that is used up a larger one takes its name.
void make_room(ResultDescription& description, bool knows_length) {
  // Most scans never need a second file.
  constexpr std::size_t kFirstRoomBytes = std::size_t{16} << 20;
  constexpr std::size_t kMostFirstRows = 4096;
  std::size_t row_bytes = 0;
  for (const OutputDescription& output : description.outputs)
    row_bytes += output.bins() * sizeof(float);
  const std::size_t first_rows = kFirstRoomBytes / std::max(row_bytes, sizeof(float));
  if (!knows_length || description.rows == 0)
    description.rows =
        std::max(2 * description.rows, std::clamp<std::size_t>(first_rows, 1, kMostFirstRows));
  for (const FactorRule& rule : kFactorRules) {
    if (auto& counter = description.scan.*rule.counter)
      counter->values.assign(description.rows, std::numeric_limits<double>::quiet_NaN());
  }
}

}  // namespace

Loop::Loop(Runtime& runtime, const Settings& job, Observer& observer, double patience_seconds)
    : runtime_(runtime), job_(job), observer_(observer), patience_seconds_(patience_seconds) {}

Loop::~Loop() {
  if (WorkerPool* pool = runtime_.pool()) pool->abandon();
}

ScanRun& Loop::add(Scan scan) {
  ScanReport report = waiting_report(scan);
  ScanRun& run = runs_.emplace_back(ScanRun{std::move(scan), std::move(report)});
  recount(run, {run.scan.rows});
  return run;
}

void Loop::withdraw(ScanRun& run) {
  if (run.claim) run.claim->withdraw();
  recount(run, {});
  runs_.remove_if([&](const ScanRun& own) { return &own == &run; });
}

void Loop::recount(ScanRun& run, ScanRun::Count count) {
  count_.rows += count.rows - run.count.rows;
  count_.finished += count.finished - run.count.finished;
  count_.earlier += count.earlier - run.count.earlier;
  run.count = count;
}

bool Loop::keep_going() {
  hdf5::let_forks_pass();
  const JobObserver& caller = observer_.caller();
  if (caller.on_progress && setup_seconds_) {
    const double seconds = age_.seconds() - *setup_seconds_;
    for (ScanRun* run : in_pass_)
      recount(*run, {run->count.rows, run->result->finished_rows(), run->count.earlier});
    const double rate = static_cast<double>(count_.finished - count_.earlier) / seconds;
    const bool is_paced_by_detector = job_.options.follow || job_.reads_streams();
    caller.on_progress({count_.rows, count_.finished, is_paced_by_detector ? 0 : rate});
  }
  has_stopped_ = has_stopped_ || (caller.should_stop && caller.should_stop());
  return !has_stopped_;
}

void Loop::end(ScanRun& run) {
  run.has_ended = true;
  run.result.reset();
  run.claim.reset();
  run.source.reset();
}

bool Loop::attempt(ScanRun& run, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (run.result && run.result->is_growing() && run.report.done == 0) run.claim->withdraw();
    run.failure = std::current_exception();
    mark_failed(run.report, error.what());
    recount(run, {});
    end(run);
    return false;
  }
}

void Loop::open(ScanRun& run) {
  run.has_ended = false;
  run.failure = nullptr;
  run.report = waiting_report(run.scan);
  recount(run, {run.scan.rows});
  run.source = run.open_own_source ? run.open_own_source()
                                   : open_source(job_, run.scan, runtime_.calibrations());
  const Settings& settings = run.source->settings();
  run.claim = std::make_unique<Claim>(run.scan, settings.options, observer_);
  if (!run.scan.may_grow || !settings.options.resume || !identify(run.scan.output)) return;
  // Only the inputs as a whole can tell whether the result that is there needs more work.
  FileSource whole(settings, runtime_.calibrations());
  whole.look_afresh();
  run.claim->examine(whole);
}

std::optional<Loop::Turn> Loop::look(ScanRun& run) {
  // The parts of one scan must all come from one kind of device.
  const std::string due_device = run.scan.shard ? runtime_.device().rounding().flags() : "";
  Turn turn;
  ScanSource::News news = ScanSource::News::none;
  const bool is_open = attempt(run, [&] {
    if (!run.source) open(run);
    if (run.claim->finished()) return;
    if (run.result) turn.kept = run.result->status();
    // Each scan reads masks and a sample of frames that are as large as those of the last.
    const SpareBuffers::Use reuse(runs_.size() > 1 ? &runtime_.spare_buffers() : nullptr);
    news = run.source->look(turn.kept);
    if (news == ScanSource::News::layout) turn.layout = run.claim->examine(*run.source, due_device);
  });
  if (!is_open) return std::nullopt;
  const std::optional<ScanReport>& finished = run.claim->finished();
  if (!finished)
    return news == ScanSource::News::none ? std::nullopt : std::optional(std::move(turn));
  run.report = *finished;
  if (was_begun_in_past_life(run.scan.output)) run.report.state = ScanState::done;
  recount(run, {finished->frames, finished->frames, finished->frames});
  end(run);
  return std::nullopt;
}

std::optional<Loop::Turn> Loop::look_patiently(ScanRun& run) {
  for (;; pause_for_files()) {
    std::optional<Turn> turn = look(run);
    if (!run.failure || !run.scan.is_dealt() || age_.seconds() >= patience_seconds_ ||
        !keep_going())
      return turn;
    observer_.notify({Notice::Kind::wait, fmt::format("trying again for up to {:.0f} s: {}",
                                                      patience_seconds_, run.report.error)});
  }
}

void Loop::lay_out(ScanRun& run, Turn& turn) {
  if (!turn.layout) return;
  ResultDescription& description = *turn.layout;
  runtime_.complete(description, observer_.caller().command);
  if (description.following) {
    make_room(description, run.source->outline().knows_length && !run.result);
  } else if (run.source->settings().needs_totals()) {
    turn.kept.clear();
  }
  if (description.following || run.scan.leaves_totals) description.stack_shape.reset();
  try {
    // Laying out a large result takes a while, so the observer may stop it.
    const InterruptionScope scope(observer_.caller().should_stop);
    note_output_begun(run.scan.output);
    run.result = run.claim->open(std::move(description), std::move(turn.kept), *run.source,
                                 runtime_.threads());
  } catch (const Interrupted&) {
    has_stopped_ = true;
  }
}

void Loop::take_turn(ScanRun& run, bool comes_last) {
  std::optional<Turn> turn = look_patiently(run);
  if (!turn) return;
  const Outline& outline = run.source->outline();
  if (!runtime_.has_plans_for(outline)) drain();
  if (has_stopped_ || !attempt(run, [&] { runtime_.plan(*run.source); })) return;
  const Device& device = runtime_.device();
  observer_.warn_of_all(job_.warnings);
  observer_.warn_of_all(outline.warnings);
  observer_.warn(device.warning());
  WorkerPool& pool = runtime_.start(comes_last ? std::optional(outline.rows) : std::nullopt);
  if (!attempt(run, [&] { lay_out(run, *turn); }) || has_stopped_) return;
  feed(run, pool, comes_last);
  reap(std::clamp<std::size_t>(descriptor_limit() / 16, 1, kMostOpenResults));
}

void Loop::feed(ScanRun& run, WorkerPool& pool, bool comes_last) {
  if (!setup_seconds_) setup_seconds_ = age_.seconds();
  runtime_.begin_energy();
  Result& result = *run.result;
  const std::vector<FrameStatus> status = result.status();
  result.begin_pass();
  in_pass_.push_back(&run);
  const bool is_first_pass = run.report.state == ScanState::waiting;
  recount(run, {run.source->outline().rows, result.finished_rows(),
                is_first_pass ? result.finished_rows() : run.count.earlier});

  const auto ask = [this] { return keep_going(); };
  const std::optional<Pause> pause = run_rows(
      *run.source, {status, pool.batch_frames(), pool.workers(), comes_last}, pool, result, ask);
  const bool takes_totals = run.source->settings().needs_totals() && !run.scan.leaves_totals;
  if (pause == Pause::end && !takes_totals) return;
  pool.drain(ask);
  result.close(takes_totals ? runtime_.take_totals() : Totals());
  if (result.is_growing()) reap(0);
}

void Loop::drain() {
  if (WorkerPool* pool = runtime_.pool()) pool->drain([this] { return keep_going(); });
  for (const ScanRun* run : in_pass_) run->result->close();
  reap(0);
}

void Loop::reap(std::size_t most) {
  for (auto place = in_pass_.begin(); place != in_pass_.end();) {
    ScanRun& run = **place;
    // After a stop, the last batches of a result never come.
    if (!run.result->has_ended() && (in_pass_.size() <= most || (has_stopped_ && most > 0))) {
      ++place;
      continue;
    }
    // A failed worker never delivers either, and draining throws its error.
    if (most > 0 && !run.result->has_ended(kLongestPublishing)) {
      drain();
      return;
    }
    place = in_pass_.erase(place);
    attempt(run, [&] {
      ScanReport report = run.result->end_pass();
      report.input = run.scan.name;
      report.output = run.scan.output;
      report.frames = run.count.rows;
      run.report = std::move(report);
      if (is_done(run.report)) note_output_finished(run.scan.output);
      recount(run, {run.count.rows, run.result->finished_rows(), run.count.earlier});
      if (!run.result->is_growing()) end(run);
    });
  }
}

Report Loop::finish() {
  drain();
  Report report;
  bool has_used_device = false;
  for (const ScanRun& run : runs_) {
    report.scans.push_back(run.report);
    report.integrated += run.report.done - std::min(run.report.done, run.count.earlier);
    report.interrupted |= has_stopped_ && has_work(run.report);
    if (!report.failure) report.failure = run.failure;
    has_used_device |= !run.failure;
  }
  report.setup_seconds = setup_seconds_.value_or(age_.seconds());
  if (setup_seconds_) report.seconds = age_.seconds() - *setup_seconds_;
  if (has_used_device) runtime_.fill_in(report);
  report.notices = observer_.take_notices();
  return report;
}

}  // namespace ringfold
