#include "source/growing_source.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "input/input_names.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

/// A compressed chunk appears whole or not at all. Other storage may be read while it is being
/// filled, so it has no origin.
std::size_t origin_of(const Frame& frame) {
  const auto* chunk = std::get_if<BitshuffleChunk>(&frame.content);
  if (chunk == nullptr) return 0;
  const StoredBytes& stored = chunk->stored;
  // Where it lies would not show that a file has been written anew, with chunks of the same size.
  constexpr std::size_t kSampleBytes = 256;
  const std::size_t tail = std::min(stored.size, kSampleBytes);
  try {
    const auto& [monitor, transmission, thickness_mm, background_scale] = frame.factors;
    return std::hash<std::string>()(
        fmt::format("{} {} {} {} {} {} {} {}", stored.file->identity().inode, stored.offset,
                    stored.size, monitor, transmission, thickness_mm, background_scale,
                    stored.file->read_text(stored.offset + stored.size - tail, tail)));
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

FileWatch GrowingSource::with_files(FileWatch watch, const std::vector<std::string>& inputs) const {
  for (const std::string& path : inputs) watch.add(path);
  for (const std::string& path : linked_files_) watch.add(path);
  return watch;
}

bool GrowingSource::open_if_changed() {
  std::vector<std::string> inputs;
  try {
    for (const ModuleSettings& module : settings_.modules) {
      for (InputName& name : expand_inputs(module.files.inputs))
        inputs.push_back(std::move(name.path));
    }
    if (watch_ && !watch_->may_differ_from(with_files({}, inputs))) return false;
    watch_.reset();
    const FileWatch watch;
    open(&growing_);
    std::set<std::string_view> linked;
    for (const Links* own : links()) {
      for (const auto& file : own->files) linked.insert(file.first);
    }
    for (const std::string& path : inputs) linked.erase(std::filesystem::absolute(path).string());
    linked_files_ = {linked.begin(), linked.end()};
    if (outline_.missing_sources == 0) watch_ = with_files(watch, inputs);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    outline_.obstacle = error.what();
    return false;
  }
  outline_.obstacle.clear();
  // What the inputs lack so far is worth no warning.
  outline_.warnings = outline_.calibration->findings.warnings;
  outline_.knows_length =
      inputs.size() == 1 && rows().parts().front().frames.inputs().front().facts->info.fixed_length;
  return true;
}

std::size_t GrowingSource::count_unmoved_rows() {
  std::size_t unmoved_frames = limits::kFrames;
  places_.resize(rows().parts().size());
  for (std::size_t part = 0; part < places_.size(); ++part) {
    std::vector<Place> now;
    for (const Input& input : rows().parts()[part].frames.inputs())
      now.push_back({std::hash<std::string>()(input.path), input.first_frame, input.frames()});
    // A file that sorts before others, or grows before them, moves their frames.
    const auto moved =
        std::ranges::mismatch(places_[part], now, [](const Place& old, const Place& own) {
          return old.path_hash == own.path_hash && old.first_frame == own.first_frame &&
                 old.frames <= own.frames;
        }).in1;
    if (moved != places_[part].end()) unmoved_frames = std::min(unmoved_frames, moved->first_frame);
    places_[part] = std::move(now);
  }
  return unmoved_frames / rows().frames_per_row();
}

bool GrowingSource::forget_stale_rows(std::vector<FrameStatus>& status) {
  const std::string rules = rows().pixel_rules();
  const bool has_other_rules = std::exchange(pixel_rules_, rules) != rules;
  const std::size_t unmoved_rows = count_unmoved_rows();
  if (!has_other_rules && unmoved_rows >= frontier_) return false;
  frontier_ = has_other_rules ? 0 : unmoved_rows;
  std::ranges::fill(std::span(status).subspan(std::min(frontier_, status.size())),
                    FrameStatus::pending);
  return true;
}

void GrowingSource::advance_frontier() {
  // A dataset may be made for all its frames at the start. The steps over absent ones grow, so that
  // a million of them cost little, and a lost file in between does not hide what follows.
  constexpr std::size_t kMissesPerStep = 16;
  for (std::size_t row = frontier_; row < outline_.rows;
       row += 1 + (row + 1 - frontier_) / kMissesPerStep) {
    if (rows().seems_present(row)) frontier_ = row + 1;
  }
  frontier_ = std::min(frontier_, outline_.rows);
  origins_.resize(frontier_);
}

ScanSource::News GrowingSource::look(std::vector<FrameStatus>& status) {
  if (!scan_.inputs.empty()) settings_.modules.front().files.inputs = scan_.inputs;
  if (!scan_.may_grow) {
    growing_ = {};
    FileSource::look(status);
    forget_stale_rows(status);
    status.resize(std::min({status.size(), frontier_, outline_.rows}));
    for (std::size_t row = 0; row < status.size(); ++row) {
      if (origins_[row] == 0 || origins_[row] != origin_of(rows().row(row)))
        status[row] = FrameStatus::pending;
    }
    return News::layout;
  }
  if (!open_if_changed()) return News::none;
  const bool is_stale = forget_stale_rows(status);
  advance_frontier();
  if (is_stale || status.size() < std::max<std::size_t>(outline_.rows, 1)) return News::layout;
  if (std::ranges::count(std::span(status).first(frontier_), FrameStatus::pending) > 0)
    return News::rows;
  end_turn();
  return News::none;
}

Step GrowingSource::next(const Demand& demand) {
  if (!scan_.may_grow) return FileSource::next(demand);
  Step step =
      FileSource::next({demand.status.first(frontier_), demand.batch_frames, demand.workers, true});
  if (const auto* batch = std::get_if<Batch>(&step)) {
    // A chunk that changes after this is read again at the end, whatever a worker saw of it.
    for (const Frame& frame : batch->frames) origins_[frame.row] = origin_of(frame);
    return step;
  }
  end_turn();
  return Pause::later;
}

void GrowingSource::end_turn() {
  close();
  outline_.is_complete = outline_.knows_length && frontier_ > 0 && frontier_ == outline_.rows &&
                         std::ranges::count(origins_, 0) == 0;
}

}  // namespace ringfold
