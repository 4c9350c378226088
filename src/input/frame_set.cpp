#include "input/frame_set.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "base/interruption.hpp"
#include "base/limits.hpp"
#include "codec/damaged_data.hpp"

namespace ringfold {

FrameSet::FrameSet(const std::vector<InputName>& names, const StackOptions& options,
                   bool use_stored_masks, GrowingInputs* growing)
    : options_(options), growing_(growing) {
  if (names.empty()) fail<UsageError>("no input was given");
  for (const InputName& name : names) {
    check_interruption();
    try {
      add(name, use_stored_masks);
    } catch (const Error&) {
      if (growing == nullptr || inputs_.empty()) throw;
      open_stack_.reset();
      break;
    }
  }
  number_frames();
}

InputFacts FrameSet::examine(const InputName& name, bool use_stored_masks) {
  open_stack_ = open_stack(name, options_);
  open_input_ = inputs_.size();
  InputFacts facts{open_stack_->info(), {}, nullptr};
  open_stack_->list_links(facts.links);
  std::vector<std::uint8_t> mask = open_stack_->unmapped_pixels();
  if (use_stored_masks) merge_masks(mask, open_stack_->stored_mask(facts.info.warnings));
  if (mask.empty()) return facts;
  facts.mask = latest_mask_ && *latest_mask_ == mask
                   ? latest_mask_
                   : std::make_shared<const std::vector<std::uint8_t>>(std::move(mask));
  return facts;
}

InputFacts FrameSet::recall(const InputName& name, bool use_stored_masks) {
  const auto key = std::pair(name.path, name.dataset);
  const auto known = growing_->known.find(key);
  if (known != growing_->known.end() && !known->second.second.may_have_changed())
    return known->second.first;
  FileWatch watch;
  InputFacts facts = examine(name, use_stored_masks);
  watch.add(name.path);
  for (const auto& file : facts.links.files) watch.add(file.first);
  growing_->known.erase(key);
  if (facts.links.missing.empty()) growing_->known.try_emplace(key, facts, std::move(watch));
  return facts;
}

void FrameSet::add(const InputName& name, bool use_stored_masks) {
  if (!name.image) links_.add(std::filesystem::absolute(name.path), false);
  open_stack_.reset();
  InputFacts facts;
  try {
    facts = growing() ? recall(name, use_stored_masks) : examine(name, use_stored_masks);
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
  inputs_.push_back({name, info, 0, std::nullopt});
  warnings_.insert(warnings_.end(), info.warnings.begin(), info.warnings.end());
  for (const auto& [path, holds_pixels] : facts.links.files) links_.add(path, holds_pixels);
  links_.missing.merge(facts.links.missing);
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
  for (Input& input : inputs_) {
    if (input.fault && !is_series) fail("{}: {}", input.name.path, input.fault->reason);
    input.first_frame = frames_;
    frames_ += input.info.frames;
    if (frames_ > limits::kFrames)
      fail("{}: takes the job beyond the limit of {} frames", input.info.name, limits::kFrames);
  }
}

const FrameSet::Input& FrameSet::open_holder(std::size_t index) {
  const auto holder = std::prev(std::ranges::upper_bound(inputs_, index, {}, &Input::first_frame));
  const auto number = static_cast<std::size_t>(holder - inputs_.begin());
  if (holder->fault || (number == open_input_ && open_stack_)) return *holder;
  open_stack_.reset();
  try {
    auto stack = open_stack(holder->name, options_);
    // A file may have grown, but the job keeps the count that it began with.
    if (stack->info().shape != shape_ || stack->info().frames < holder->info.frames)
      fail("it has changed since the job began");
    open_stack_ = std::move(stack);
    open_input_ = number;
  } catch (const Error& error) {
    holder->fault = {identify(holder->name.path) ? FrameStatus::damaged : FrameStatus::missing,
                     error.what()};
  }
  return *holder;
}

FrameSurvey FrameSet::survey(std::size_t index) {
  const Input& input = open_holder(index);
  if (!input.fault) return open_stack_->survey(index - input.first_frame);
  FrameSurvey survey;
  survey.fault = input.fault;
  return survey;
}

Frame FrameSet::frame(std::size_t index) {
  const Input& input = open_holder(index);
  if (!input.fault) return open_stack_->frame(index - input.first_frame);
  Frame frame;
  frame.content = *input.fault;
  frame.source = std::make_shared<const std::string>(input.info.name);
  frame.index_in_source = index - input.first_frame;
  return frame;
}

}  // namespace ringfold
