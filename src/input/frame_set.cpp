#include "input/frame_set.hpp"

#include <algorithm>
#include <filesystem>

#include "base/fail.hpp"
#include "base/limits.hpp"

namespace ringfold {

FrameSet::FrameSet(const std::vector<InputName>& names, const StackOptions& options,
                   bool use_stored_masks)
    : options_(options) {
  if (names.empty()) fail<UsageError>("no input was given");
  for (const InputName& name : names) add(name, use_stored_masks);
}

void FrameSet::add(const InputName& name, bool use_stored_masks) {
  open_stack_.reset();
  open_stack_ = open_stack(name, options_);
  open_input_ = inputs_.size();
  const StackInfo& info = open_stack_->info();
  inputs_.push_back({name, info, frames_});
  if (info.shape != shape()) {
    fail("{}: its frames are {}, but those of {} are {}", info.name, to_string(info.shape),
         inputs_.front().info.name, to_string(shape()));
  }
  frames_ += info.frames;
  if (frames_ > limits::kFrames)
    fail("{}: takes the job beyond the limit of {} frames", info.name, limits::kFrames);
  warnings_.insert(warnings_.end(), info.warnings.begin(), info.warnings.end());
  links_.add(std::filesystem::absolute(name.path), false);
  open_stack_->list_links(links_);
  merge_masks(mask_, open_stack_->unmapped_pixels());
  if (use_stored_masks) merge_masks(mask_, open_stack_->stored_mask(warnings_));
}

Stack& FrameSet::stack_holding(std::size_t& index) {
  const auto holder = std::prev(std::ranges::upper_bound(inputs_, index, {}, &Input::first_frame));
  const auto number = static_cast<std::size_t>(holder - inputs_.begin());
  if (number != open_input_ || !open_stack_) {
    open_stack_.reset();
    auto stack = open_stack(holder->name, options_);
    // A file may have grown, but the job keeps the count that it began with.
    if (stack->info().shape != shape() || stack->info().frames < holder->info.frames) {
      fail("{}: has changed since the job began", holder->info.name);
    }
    open_stack_ = std::move(stack);
    open_input_ = number;
  }
  index -= holder->first_frame;
  return *open_stack_;
}

FrameSurvey FrameSet::survey(std::size_t index) {
  Stack& stack = stack_holding(index);
  return stack.survey(index);
}

Frame FrameSet::frame(std::size_t index) {
  Stack& stack = stack_holding(index);
  return stack.frame(index);
}

}  // namespace ringfold
