#include "input/frame_set.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "codec/damaged_data.hpp"
#include "input/images/image_stack.hpp"
#include "input/series_gaps.hpp"
#include "input/suffixes.hpp"
#include "input/unwritten_frames.hpp"
#include "platform/fail.hpp"
#include "platform/interruption.hpp"
#include "platform/limits.hpp"
#include "platform/machine/topology.hpp"
#include "platform/parallel.hpp"

namespace ringfold {

namespace {

Fault unwritten_fault() {
  return {FrameStatus::missing,
          "it was never written: from here on, every pixel holds the fill value"};
}

}  // namespace

FrameSet::FrameSet(const std::vector<InputName>& names, const FrameSetOptions& options,
                   GrowingInputs* growing)
    : options_(options), growing_(growing) {
  if (names.empty()) fail<UsageError>("no input was given");
  for (const InputName& name : with_catalogues(names)) {
    check_interruption();
    try {
      add(name);
    } catch (const Error&) {
      if (growing == nullptr || inputs_.empty()) throw;
      open_stack_.reset();
      break;
    }
  }
  number_frames();
}

std::vector<InputName> FrameSet::with_catalogues(std::vector<InputName> names) const {
  std::vector<InputName*> slow;
  for (InputName& name : names) {
    const bool is_known = growing() && growing_->known.contains({name.path, name.dataset});
    if (!is_known && !name.open && !name.dataset && !options_.channel &&
        (without_packing(name.path) != name.path || has_fabio_suffix(name.path)))
      slow.push_back(&name);
  }
  if (slow.size() < 2) return names;
  const std::size_t threads =
      options_.threads ? *options_.threads : detect_topology().default_workers();
  parallel_for(slow.size(), threads, [&](std::size_t number) {
    try {
      const auto file = std::make_shared<const File>(File::open_input(slow[number]->path));
      slow[number]->open = open_image_stack(file, {})->info().reopen;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it fails again in its turn.
    }
  });
  return names;
}

std::unique_ptr<Stack> FrameSet::open(const InputName& name, bool has_frame_masks) const {
  return open_stack(name, {.channel = options_.channel,
                           .marks_dummies = options_.marks_pixels,
                           .applies_frame_masks = options_.marks_pixels && has_frame_masks});
}

InputFacts FrameSet::examine(const InputName& name) {
  open_stack_ = open(name, false);
  open_input_ = inputs_.size();
  InputFacts facts{open_stack_->info(), {}, nullptr};
  open_stack_->list_links(facts.links);
  std::vector<std::uint8_t> mask = open_stack_->unmapped_pixels();
  if (options_.heeds_detector) {
    const PixelFacts pixels = open_stack_->pixel_facts();
    merge_masks(mask, pixels.mask);
    facts.limits = pixels.limits;
    facts.has_frame_masks = pixels.has_frame_masks;
    if (facts.has_frame_masks) open_stack_ = open(name, true);
  }
  if (mask.empty()) return facts;
  facts.mask = latest_mask_ && *latest_mask_ == mask
                   ? latest_mask_
                   : std::make_shared<const std::vector<std::uint8_t>>(std::move(mask));
  return facts;
}

InputFacts FrameSet::recall(const InputName& name) {
  if (name.is_in_memory) return examine(name);
  const auto key = std::pair(name.path, name.dataset);
  const auto known = growing_->known.find(key);
  if (known != growing_->known.end() && !known->second.second.may_have_changed())
    return known->second.first;
  FileWatch watch;
  InputFacts facts = examine(name);
  watch.add(name.path);
  for (const auto& file : facts.links.files) watch.add(file.first);
  growing_->known.erase(key);
  if (facts.links.missing.empty()) growing_->known.try_emplace(key, facts, std::move(watch));
  return facts;
}

void FrameSet::add(const InputName& name) {
  if (!name.is_in_memory) links_.add(std::filesystem::absolute(name.path), false);
  open_stack_.reset();
  InputFacts facts;
  try {
    facts = growing() ? recall(name) : examine(name);
  } catch (const DamagedData& error) {
    if (open_stack_) throw;
    inputs_.push_back(
        {name, {name.path, {}, 1, {}, {}}, 0, Fault{FrameStatus::damaged, error.what()}});
    return;
  }
  const StackInfo& info = facts.info;
  if (shape_.pixels() == 0) shape_ = info.shape;
  if (info.shape != shape_) {
    fail("{}: its frames are {}, but those before it are {}", info.name, to_string(info.shape),
         to_string(shape_));
  }
  inputs_.push_back({name, info, 0, std::nullopt, facts.limits, facts.has_frame_masks});
  if (info.reopen) inputs_.back().name.open = info.reopen;
  warnings_.insert(warnings_.end(), info.warnings.begin(), info.warnings.end());
  for (const std::string& path : facts.links.left_open)
    warnings_.push_back(path + ": its writer has not closed it; it is read as it was last flushed");
  links_.add(facts.links);
  if (facts.mask && std::exchange(latest_mask_, facts.mask) != facts.mask)
    merge_masks(mask_, *facts.mask);
}

void FrameSet::number_frames() {
  const bool is_series =
      shape_.pixels() > 0 && std::ranges::all_of(inputs_, [](const Input& input) {
        return input.info.frames == 1 && input.dataset().empty();
      });
  if (growing() && !is_series && !inputs_.front().fault) {
    const auto is_unreadable = [](const Input& input) { return input.fault.has_value(); };
    inputs_.erase(std::ranges::find_if(inputs_, is_unreadable), inputs_.end());
  }
  for (const Input& input : inputs_) {
    if (input.fault && !is_series) fail("{}: {}", input.name.path, input.fault->reason);
  }
  if (options_.finds_series_gaps) insert_gaps();
  for (Input& input : inputs_) {
    input.first_frame = frames_;
    frames_ += input.info.frames;
    if (frames_ > limits::kFrames)
      fail("{}: takes the job beyond the limit of {} frames", input.info.name, limits::kFrames);
  }
}

void FrameSet::insert_gaps() {
  std::vector<SeriesFile> files;
  files.reserve(inputs_.size());
  for (const Input& input : inputs_) files.push_back({input.name, input.info});
  const std::vector<SeriesGap> gaps = find_series_gaps(files);
  if (gaps.empty()) return;

  open_stack_.reset();
  auto gap = gaps.begin();
  std::vector<Input> present = std::exchange(inputs_, {});
  for (std::size_t number = 0; number < present.size(); ++number) {
    inputs_.push_back(std::move(present[number]));
    for (; gap != gaps.end() && gap->after_input == number; ++gap) {
      const bool is_absent = gap->first_frame == 0;
      const Fault fault{FrameStatus::missing, is_absent ? "its numbered series lacks this file"
                                                        : "its file ends before it"};
      inputs_.push_back(
          {{gap->path, std::nullopt}, {gap->path, shape_, gap->frames, {}, {}}, 0, fault});
      inputs_.back().gap_start = gap->first_frame;
      links_.missing.insert(gap->path + ": " + fault.reason);
    }
  }
}

const FrameSet::Input& FrameSet::holder_of(std::size_t index) const {
  return *std::prev(std::ranges::upper_bound(inputs_, index, {}, &Input::first_frame));
}

bool FrameSet::was_never_written(Input& input, std::size_t index) {
  // A lone image has no scan that could have been aborted.
  if (input.info.frames == 1) return false;
  if (!input.written_frames)
    input.written_frames = count_written_frames(*open_stack_, input.info.frames, growing());
  return index >= *input.written_frames;
}

FrameSet::Input& FrameSet::open_holder(std::size_t index) {
  const auto number = static_cast<std::size_t>(&holder_of(index) - inputs_.data());
  Input& holder = inputs_[number];
  if (holder.fault || (number == open_input_ && open_stack_)) return holder;
  open_stack_.reset();
  try {
    auto stack = open(holder.name, holder.has_frame_masks);
    // A file may have grown, but the job keeps the count that it began with.
    if (stack->info().shape != shape_ || stack->info().frames < holder.info.frames)
      fail("it has changed since the job began");
    open_stack_ = std::move(stack);
    open_input_ = number;
  } catch (const Error& error) {
    holder.fault = {identify(holder.name.path) ? FrameStatus::damaged : FrameStatus::missing,
                    error.what()};
  }
  return holder;
}

FrameSurvey FrameSet::survey(std::size_t index) {
  Input& input = open_holder(index);
  index -= input.first_frame;
  FrameSurvey survey;
  survey.fault = input.fault;
  if (!input.fault) survey = open_stack_->survey(index);
  if (survey.filling && was_never_written(input, index)) survey.fault = unwritten_fault();
  return survey;
}

Frame FrameSet::frame(std::size_t index) {
  Input& input = open_holder(index);
  index -= input.first_frame;
  Frame frame;
  if (input.fault) {
    frame.content = *input.fault;
    frame.source = std::make_shared<const std::string>(input.info.name);
    frame.index_in_source = input.gap_start.value_or(0) + index;
    return frame;
  }
  frame = open_stack_->frame(index);
  frame.limits = input.limits;
  if (frame.filling && was_never_written(input, index)) frame.content = unwritten_fault();
  return frame;
}

}  // namespace ringfold
