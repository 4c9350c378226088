#include "pipeline/row_source.hpp"

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "input/image.hpp"
#include "input/input_names.hpp"
#include "pipeline/composite_frame.hpp"
#include "pipeline/job_scan.hpp"

namespace ringfold {
namespace {

const std::string& name_of(const FrameSet& frames) { return frames.inputs().front().info.name; }

void take_findings(const Links& links, const std::vector<std::string>& warnings,
                   Findings& findings) {
  for (const auto& [path, holds_pixels] : links.files) findings.links.add(path, holds_pixels);
  findings.links.missing.insert(links.missing.begin(), links.missing.end());
  std::ranges::copy(warnings, std::back_inserter(findings.warnings));
}

}  // namespace

RowSource::RowSource(const Settings& settings, CalibrationCache& calibrations,
                     GrowingInputs* growing)
    : settings_(settings) {
  std::vector<FrameFacts> facts;
  std::size_t whole_frames = limits::kFrames;
  for (const ModuleSettings& own : settings.modules) {
    open_part(own, growing);
    const FrameSet& frames = parts_.back().frames;
    facts.push_back({name_of(frames), frames.shape(), frames.mask()});
    whole_frames = std::min(whole_frames, frames.size());
    if (const auto& variances = parts_.back().variances; variances && variances->size() != 1)
      whole_frames = std::min(whole_frames, variances->size());
  }
  calibration_ = calibrations.get(settings, std::move(facts));
  take_findings(calibration_->findings.links, calibration_->findings.warnings, findings_);
  check_frame_shape(shape_, "the geometries together");
  const FrameSet& frames = parts_.front().frames;
  selection_ = growing != nullptr
                   ? FrameSelection{0, 1, whole_frames - whole_frames % frames_per_row()}
                   : settings.frames.select(whole_frames);
  if (const std::size_t left = selection_.count % frames_per_row(); left != 0) {
    fail("{}: --sum {} would leave {} of the {} over; choose a multiple with --frames",
         name_of(frames), frames_per_row(), left, count_of(selection_.count, "frame"));
  }
  scan_ = read_scan(settings, frames, selection_, findings_.links);
  if (settings.shard) keep_shard(*settings.shard);
}

void RowSource::keep_shard(Shard shard) {
  const std::size_t first = shard.first_row(rows());
  const std::size_t end = shard.end_row(rows());
  whole_scan_ = scan_;
  part_facts_ = {shard, rows(), std::exchange(scan_.shape, {}), std::exchange(scan_.zigzag, false)};
  selection_ = {selection_.frame_of(first * frames_per_row()), selection_.step,
                (end - first) * frames_per_row()};
  const auto keep_own = [&](Counter& counter) {
    const auto own = std::span(counter.values).subspan(first, end - first);
    counter.values = std::vector(own.begin(), own.end());
  };
  if (scan_.monitor) keep_own(*scan_.monitor);
  std::ranges::for_each(scan_.copied, keep_own);
}

void RowSource::close_inputs() {
  for (Part& part : parts_) {
    part.frames.close_input();
    if (part.variances) part.variances->close_input();
  }
}

void RowSource::open_part(const ModuleSettings& own, GrowingInputs* growing) {
  StackOptions stack_options;
  if (settings_.options.channel)
    stack_options.channel = static_cast<std::size_t>(*settings_.options.channel);
  Part& part = parts_.emplace_back(FrameSet(expand_inputs(own.files.inputs), stack_options,
                                            !settings_.options.no_detector_mask, growing),
                                   std::nullopt);
  const FrameSet& frames = part.frames;
  const FrameSet& first = parts_.front().frames;
  if (frames.size() == 0 && !frames.growing()) fail("{}: holds no frames", name_of(frames));
  if (frames.size() != first.size() && !frames.growing()) {
    fail("{}: has {}, but {} has {}; geometries are merged frame by frame", name_of(frames),
         count_of(frames.size(), "frame"), name_of(first), first.size());
  }
  take_findings(frames.links(), frames.warnings(), findings_);
  shape_ = stacked(shape_, frames.shape());

  if (!own.files.variance) return;
  const FrameSet& variances = part.variances.emplace(
      settings_.attachments.stack(*own.files.variance), StackOptions{}, false);
  if (variances.shape() != frames.shape()) {
    fail("{}: the variance is {}, but the frames are {}", name_of(variances),
         to_string(variances.shape()), to_string(frames.shape()));
  }
  if (variances.size() != 1 && variances.size() != frames.size() && !frames.growing()) {
    fail("{}: holds {}; a variance is one, or one for each of the {}", name_of(variances),
         count_of(variances.size(), "image"), count_of(frames.size(), "frame"));
  }
  take_findings(variances.links(), variances.warnings(), findings_);
}

bool RowSource::composite() const {
  const std::optional<FrameSet>& variances = parts_.front().variances;
  return parts_.size() > 1 || settings_.frames_per_row > 1 || (variances && variances->size() > 1);
}

Reduction RowSource::describe_frames() {
  Reduction reduction;
  std::optional<FrameSet>& variances = parts_.front().variances;
  if (composite()) {
    reduction.frames_carry_variance = variances.has_value();
    return reduction;
  }
  reduction.invalid_pixels = settings_.modules.front().invalid_pixels;
  if (!variances) return reduction;
  reduction.variance_image =
      variance_image(load_image(variances->frame(0), shape_), name_of(*variances));
  return reduction;
}

bool RowSource::seems_present(std::size_t row) {
  return !parts_.front().frames.survey(selection_.frame_of(row * settings_.frames_per_row)).fault;
}

Frame RowSource::row(std::size_t row) {
  Frame frame =
      composite() ? compose_row(row) : parts_.front().frames.frame(selection_.frame_of(row));
  frame.row = row;
  if (scan_.monitor && frame.fault() == nullptr && !usable_monitor(scan_.monitor->values[row])) {
    frame.mark_damaged(fmt::format("its monitor {} is not a number above 0", scan_.monitor->name));
  }
  return frame;
}

Frame RowSource::compose_row(std::size_t row) {
  const std::size_t count = settings_.frames_per_row;
  const bool with_variances = parts_.front().variances.has_value();
  std::vector<Ingredient> ingredients;
  for (std::size_t number = row * count; number < (row + 1) * count; ++number) {
    const std::size_t index = selection_.frame_of(number);
    for (std::size_t i = 0, first_row = 0; i < parts_.size(); ++i) {
      auto& [frames, variances] = parts_[i];
      ingredients.push_back({frames.frame(index), frames.shape(), first_row,
                             settings_.modules[i].invalid_pixels,
                             calibration_->modules[i].corrections.masked});
      ingredients.back().frame.row = row;
      if (variances) {
        InvalidPixels negative;
        negative.below = 0;
        ingredients.push_back({variances->frame(variances->size() == 1 ? 0 : index),
                               frames.shape(),
                               shape_.rows + first_row,
                               negative,
                               {}});
      }
      first_row += frames.shape().rows;
    }
  }
  return compose(std::move(ingredients), with_variances ? stacked(shape_, shape_) : shape_,
                 count > 1, suspects_);
}

}  // namespace ringfold
