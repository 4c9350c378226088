#include "input/frame_set.hpp"

#include <algorithm>
#include <filesystem>

#include "base/fail.hpp"
#include "base/interruption.hpp"
#include "base/limits.hpp"
#include "codec/damaged_data.hpp"

namespace ringfold {

FrameSet::FrameSet(const std::vector<InputName>& names, const StackOptions& options,
                   bool use_stored_masks)
    : options_(options) {
  if (names.empty()) fail<UsageError>("no input was given");
  for (const InputName& name : names) {
    check_interruption();
    add(name, use_stored_masks);
  }
  number_frames();
}

void FrameSet::add(const InputName& name, bool use_stored_masks) {
  if (!name.image) links_.add(std::filesystem::absolute(name.path), false);
  open_stack_.reset();
  try {
    open_stack_ = open_stack(name, options_);
  } catch (const DamagedData& error) {
    inputs_.push_back(
        {name, {name.path, {}, 1, {}, {}}, 0, Fault{FrameStatus::damaged, error.what()}});
    return;
  }
  open_input_ = inputs_.size();
  const StackInfo& info = open_stack_->info();
  inputs_.push_back({name, info, 0, std::nullopt});
  if (shape_.pixels() == 0) shape_ = info.shape;
  if (info.shape != shape_) {
    fail("{}: its frames are {}, but those before it are {}", info.name, to_string(info.shape),
         to_string(shape_));
  }
  warnings_.insert(warnings_.end(), info.warnings.begin(), info.warnings.end());
  open_stack_->list_links(links_);
  merge_masks(mask_, open_stack_->unmapped_pixels());
  if (use_stored_masks) merge_masks(mask_, open_stack_->stored_mask(warnings_));
}

void FrameSet::number_frames() {
  const bool is_series =
      shape_.pixels() > 0 && std::ranges::all_of(inputs_, [](const Input& input) {
        return input.info.frames == 1 && input.dataset().empty();
      });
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
