#include "source/stream_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "input/input_names.hpp"
#include "result/row_factors.hpp"
#include "source/row_counters.hpp"
#include "stream/series_stack.hpp"

namespace ringfold {
namespace {

constexpr double kRetrySeconds = 1;

bool has_factors(const ScanRecord& scan) {
  return std::ranges::any_of(
      kFactorRules, [&](const FactorRule& rule) { return (scan.*rule.counter).has_value(); });
}

}  // namespace

void check_stream_counters(const Settings& job) {
  const std::vector<std::string> own(kTimeNames.begin(), kTimeNames.end());
  for (const std::string& name : counter_names(job.options)) {
    if (std::ranges::count(own, name) > 0 || job.attachments.counters.contains(name) ||
        parse_input_name(name).dataset)
      continue;
    fail<UsageError>("a stream has no counter '{}', but only {}; name another as FILE::COUNTER",
                     name, fmt::join(own, ", "));
  }
}

Settings settings_for_series(const Settings& job, const Scan& scan) {
  Settings settings = settings_for(job, scan);
  settings.attachments.leaves_out_short_row = true;
  settings.attachments.clocks = {kTimeNames.begin(), kTimeNames.end()};
  return settings;
}

StreamSource::StreamSource(const Settings& job, const Scan& scan,
                           std::vector<std::shared_ptr<Series>> series,
                           CalibrationCache& calibrations)
    : FileSource(settings_for_series(job, scan), calibrations),
      scan_(scan),
      series_(std::move(series)) {
  // Whatever lies at the output is of another series.
  settings_.options.resume = false;
}

bool StreamSource::attach(const std::vector<Series::State>& states) {
  close();
  growing_.inputs = {};
  for (std::size_t i = 0; i < series_.size(); ++i) {
    const std::optional<InputName> input = input_of_series(series_[i], states[i]);
    if (!input) return false;
    settings_.attachments.inputs.insert_or_assign(settings_.modules[i].files.inputs.front(),
                                                  *input);
  }
  // Copying all times would otherwise cost every turn.
  const std::vector<std::string> used = counter_names(settings_.options);
  for (std::size_t i = 0; i < kTimeNames.size(); ++i) {
    const char* name = kTimeNames.at(i);
    if (scan_.may_grow && std::ranges::count(used, name) == 0) continue;
    settings_.attachments.counters[name] = {name, "s",
                                            series_.front()->times(i, states.front().frames)};
  }
  return true;
}

bool StreamSource::forget_stale_rows(std::vector<FrameStatus>& status) {
  const std::string rules = rows().pixel_rules();
  if (std::exchange(pixel_rules_, rules) == rules) return false;
  std::ranges::fill(status, FrameStatus::pending);
  is_tried_.clear();
  return true;
}

ScanSource::News StreamSource::look_at_growing(std::vector<FrameStatus>& status,
                                               const std::vector<Series::State>& states) {
  // Which frames a selection means shows only at the end.
  if (settings_.options.frames) return News::none;
  const std::size_t arrived =
      std::transform_reduce(states.begin(), states.end(), std::size_t{0}, std::plus(),
                            std::mem_fn(&Series::State::arrived));
  const bool retries = !factors_.empty() && since_retry_.seconds() > kRetrySeconds;
  if ((arrived_ == arrived && !retries) || !attach(states)) return News::none;
  arrived_ = arrived;
  open(&growing_);
  if (retries) {
    since_retry_.lap();
    is_tried_.clear();
  }
  const bool is_stale = forget_stale_rows(status);
  is_tried_.resize(outline_.rows);
  if (has_factors(rows().scan())) factors_.resize(outline_.rows);

  const std::size_t frames_per_row = settings_.frames_per_row;
  turn_.assign(outline_.rows, FrameStatus::pending);
  for (const std::shared_ptr<Series>& series : series_) {
    const std::vector<bool> readable = series->list_readable(outline_.rows * frames_per_row);
    for (std::size_t frame = 0; frame < readable.size(); ++frame) {
      if (!readable[frame]) turn_[frame / frames_per_row] = FrameStatus::done;
    }
  }
  for (std::size_t row = 0; row < turn_.size(); ++row) {
    if (is_tried_[row] || (row < status.size() && status[row] == FrameStatus::done))
      turn_[row] = FrameStatus::done;
  }
  if (is_stale || status.size() < std::max<std::size_t>(outline_.rows, 1)) return News::layout;
  return std::ranges::count(turn_, FrameStatus::pending) > 0 ? News::rows : News::none;
}

ScanSource::News StreamSource::look_at_ended(std::vector<FrameStatus>& status,
                                             const std::vector<Series::State>& states) {
  std::vector<Series::State> alike = states;
  // A geometry whose series has ended early has missing frames beside those of the others.
  const std::size_t frames = std::ranges::max(states, {}, &Series::State::frames).frames;
  for (Series::State& state : alike) state.frames = frames;
  if (frames == 0 || !attach(alike)) fail("{}: has ended without a frame", scan_.name);
  const bool is_saved =
      std::ranges::all_of(states, [](const Series::State& state) { return state.unsaved == 0; });
  growing_.has_ended = true;
  open(is_saved ? nullptr : &growing_);
  forget_stale_rows(status);
  status.resize(std::min(status.size(), outline_.rows));
  for (std::size_t row = 0; row < std::min(status.size(), factors_.size()); ++row) {
    if (factors_[row] != factors_of(rows().scan(), row)) status[row] = FrameStatus::pending;
  }
  return News::layout;
}

ScanSource::News StreamSource::look(std::vector<FrameStatus>& status) {
  std::vector<Series::State> states;
  for (const std::shared_ptr<Series>& series : series_) {
    series->release([&](std::size_t frame) {
      const std::size_t row = frame / settings_.frames_per_row;
      return row < status.size() && status[row] == FrameStatus::done;
    });
    states.push_back(series->state());
  }
  return scan_.may_grow ? look_at_growing(status, states) : look_at_ended(status, states);
}

ResultDescription StreamSource::describe() const {
  ResultDescription description = FileSource::describe();
  description.provenance.emplace_back("stream", series_.front()->title());
  return description;
}

Step StreamSource::next(const Demand& demand) {
  if (!scan_.may_grow) return FileSource::next(demand);
  // A few frames are summed in little more time than one, so spreading them only wastes cores.
  const bool spreads = std::ranges::any_of(
      settings_.outputs, [](const OutputSettings& output) { return !output.statistic.additive(); });
  Step step = FileSource::next({turn_, demand.batch_frames, demand.workers, spreads});
  const auto* batch = std::get_if<Batch>(&step);
  if (batch == nullptr) return Pause::later;
  for (const Frame& frame : batch->frames) {
    is_tried_[frame.row] = true;
    if (!factors_.empty()) factors_[frame.row] = frame.factors;
  }
  return step;
}

}  // namespace ringfold
