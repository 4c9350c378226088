#include "source/live_scan.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "input/input_names.hpp"
#include "platform/limits.hpp"
#include "platform/stopwatch.hpp"
#include "run/fingerprint.hpp"
#include "run/job_output.hpp"
#include "run/outdated.hpp"
#include "run/provenance.hpp"
#include "source/batcher.hpp"

namespace ringfold {
namespace {

constexpr double kCheckpointSeconds = 0.4;
/// The first file has room for this much, so that most scans never need a second.
constexpr std::size_t kFirstRoomBytes = std::size_t{16} << 20;
constexpr std::size_t kMostFirstRows = 4096;

}  // namespace

LiveScan::LiveScan(Task task, Crew& crew, const JobObserver& observer)
    : task_(std::move(task)), crew_(crew), observer_(observer) {}

void LiveScan::set_inputs(const std::vector<std::string>& inputs) {
  if (!inputs.empty()) task_.settings.modules.front().files.inputs = inputs;
}

std::size_t LiveScan::rows_done() const {
  return result_
             ? static_cast<std::size_t>(std::ranges::count(result_->status(), FrameStatus::done))
             : 0;
}

std::unique_ptr<RowSource> LiveScan::open_if_changed() {
  try {
    std::vector<std::string> names;
    for (const ModuleSettings& module : task_.settings.modules) {
      for (InputName& name : expand_inputs(module.files.inputs))
        names.push_back(std::move(name.path));
    }
    if (watch_ && names == watched_names_ && !watch_->may_have_changed()) return nullptr;
    watch_.reset();
    FileWatch watch;
    auto source = std::make_unique<RowSource>(task_.settings, crew_.calibrations(), &growing_);
    const Links& links = source->findings().links;
    for (const auto& file : links.files) watch.add(file.first);
    if (links.missing.empty()) watch_ = std::move(watch);
    watched_names_ = std::move(names);
    obstacle_.clear();
    return source;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    obstacle_ = error.what();
    return nullptr;
  }
}

void LiveScan::open_result(RowSource& source) {
  const Settings& settings = task_.settings;
  protect_inputs(settings, {settings.output}, source.findings().links);
  if (task_.makes_folders) make_folders_for(settings.output);
  auto result = std::make_unique<LiveResult>(settings.output);
  if (!settings.options.overwrite && !settings.options.resume) result->output().check_absent();
  const std::string fingerprint = make_fingerprint(settings, source, "");
  const auto outdated = why_outdated(result->output().partial_path(), fingerprint, source);
  if (settings.options.resume) crew_.warn(observer_, outdated);
  can_resume(result->output(), settings.options, fingerprint, false, task_.may_restart || outdated);
  result_ = std::move(result);
  for (const std::string& warning : settings.warnings) crew_.warn(observer_, warning);
  for (const std::string& warning : source.calibration()->findings.warnings)
    crew_.warn(observer_, warning);
}

std::size_t LiveScan::note_places(const RowSource& source) {
  std::size_t valid_frames = limits::kFrames;
  places_.resize(source.parts().size());
  for (std::size_t part = 0; part < places_.size(); ++part) {
    std::vector<Place> now;
    for (const FrameSet::Input& input : source.parts()[part].frames.inputs())
      now.push_back({input.name.path, input.first_frame, input.info.frames});
    // A file that sorts before others, or grows before them, moves their frames.
    const auto moved =
        std::ranges::mismatch(places_[part], now, [](const Place& old, const Place& own) {
          return old.name == own.name && old.first_frame == own.first_frame &&
                 old.frames <= own.frames;
        }).in1;
    if (moved != places_[part].end()) valid_frames = std::min(valid_frames, moved->first_frame);
    places_[part] = std::move(now);
  }
  return valid_frames / source.frames_per_row();
}

ResultDescription LiveScan::describe(RowSource& source) {
  const Plans& plans = crew_.plans_for(task_.settings, source);
  return describe_result({task_.settings, source, plans, crew_.device(), observer_.command});
}

void LiveScan::make_room(RowSource& source, std::size_t valid_rows) {
  std::string images;
  for (const Calibration::Checksums& checksums : source.calibration()->checksums) {
    for (const auto& image : checksums.images) images += image.second;
  }
  for (const SampleFindings& sample : source.samples())
    images += std::to_string(static_cast<int>(sample.meaning));
  if (std::exchange(images_, images) != images) valid_rows = 0;
  if (result_->room() >= std::max<std::size_t>(source.rows(), 1) && valid_rows >= frontier_) return;

  ResultDescription description = describe(source);
  std::size_t row_bytes = 0;
  for (const OutputDescription& output : description.outputs)
    row_bytes += output.grid.bins() * sizeof(float);
  const bool fixed = source.parts().front().frames.inputs().back().info.fixed_length &&
                     watched_names_.size() == 1 && !result_->room();
  description.rows =
      fixed && source.rows() > 0
          ? source.rows()
          : std::max(2 * source.rows(),
                     std::clamp<std::size_t>(kFirstRoomBytes / std::max(row_bytes, sizeof(float)),
                                             1, kMostFirstRows));
  description.following = true;
  description.origins.clear();
  description.stack_shape.reset();
  if (auto& monitor = description.scan.monitor)
    monitor->values.assign(description.rows, std::numeric_limits<double>::quiet_NaN());
  frontier_ = std::min(frontier_, valid_rows);
  const auto kept = std::span(result_->status()).first(frontier_);
  result_->replace(std::move(description), {kept.begin(), kept.end()});
  // While there is still nothing to do.
  crew_.start(std::nullopt);
}

std::vector<FrameStatus> LiveScan::choose_rows(RowSource& source) {
  // A dataset may be made for all its frames at the start. The steps over absent ones grow, so that
  // a million of them cost little, and a lost file in between does not hide what follows.
  constexpr std::size_t kMissesPerStep = 16;
  for (std::size_t row = frontier_; row < source.rows();
       row += 1 + (row + 1 - frontier_) / kMissesPerStep) {
    if (source.seems_present(row)) frontier_ = row + 1;
  }
  std::vector<FrameStatus> status(std::min(frontier_, source.rows()));
  std::copy_n(result_->status().begin(), status.size(), status.begin());
  return status;
}

std::size_t LiveScan::poll(const WorkerPool::KeepGoing& keep_going) {
  const std::unique_ptr<RowSource> source = open_if_changed();
  if (!source) return 0;
  if (!result_) open_result(*source);
  make_room(*source, note_places(*source));
  std::vector<FrameStatus> status = choose_rows(*source);
  rows_seen_ = source->rows();
  const std::size_t written_before = result_->rows_written();
  if (std::ranges::count(status, FrameStatus::pending) > 0) {
    crew_.plans_for(task_.settings, *source);
    WorkerPool& pool = crew_.start(std::nullopt);
    result_->set_monitor(source->scan().monitor);
    Stopwatch since_checkpoint;
    const auto record_and_ask = [&] {
      if (since_checkpoint.seconds() > kCheckpointSeconds) {
        result_->checkpoint();
        since_checkpoint.lap();
      }
      return keep_going();
    };
    try {
      Batcher batcher(*source, std::move(status), crew_.batch_frames(), pool.workers(), true);
      for (auto batch = batcher.next();
           batch && pool.feed(std::move(*batch), *result_, record_and_ask);)
        batch = batcher.next();
      pool.drain(record_and_ask);
    } catch (...) {
      pool.abandon();
      throw;
    }
    result_->checkpoint();
    // The finished result gets the statistics, from a pass of its own.
    if (task_.settings.options.stack_stats) static_cast<void>(crew_.take_stack_sums());
  }
  const auto& inputs = source->parts().front().frames.inputs();
  whole_ = watched_names_.size() == 1 && inputs.front().info.fixed_length && rows_seen_ > 0 &&
           rows_done() == rows_seen_ && result_->has_only_whole_chunks();
  return result_->rows_written() - written_before;
}

Task LiveScan::hand_over() {
  Task task = task_;
  task.inputs_may_grow = true;
  if (rows_done() == 0) {
    withdraw();
    return task;
  }
  RowSource source(task_.settings, crew_.calibrations());
  make_room(source, note_places(source));
  std::vector<FrameStatus> kept(std::min(frontier_, source.rows()), FrameStatus::pending);
  for (std::size_t row = 0; row < kept.size() && !task_.settings.options.stack_stats; ++row) {
    if (result_->status()[row] == FrameStatus::done &&
        result_->is_from(source.row(row), source.scan()))
      kept[row] = FrameStatus::done;
  }
  result_->replace(describe(source), std::move(kept));
  result_.reset();
  task.settings.options.resume = true;
  task.may_restart = true;
  return task;
}

void LiveScan::withdraw() {
  if (result_ && result_->room() > 0) result_->output().discard_partial();
  result_.reset();
}

}  // namespace ringfold
