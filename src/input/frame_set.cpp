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

std::string key_of(const InputName& name) {
  return name.dataset ? name.path + "::" + *name.dataset : name.path;
}

Input faulty_input(const InputName& name, std::size_t frames, Fault fault,
                   std::optional<std::size_t> gap_start = std::nullopt) {
  InputFacts facts = InputFacts::without_path(name, {name.path, {}, frames, {}, {}});
  facts.fault = std::move(fault);
  facts.gap_start = gap_start;
  return {name.path, std::make_shared<const InputFacts>(std::move(facts))};
}

}  // namespace

FrameSet::FrameSet(std::vector<InputName> names, const FrameSetOptions& options,
                   GrowingInputs* growing)
    : options_(options), growing_(growing) {
  if (names.empty()) fail<UsageError>("no input was given");
  add_catalogues(names);
  inputs_.reserve(names.size());
  for (const InputName& name : names) {
    check_interruption();
    try {
      add(name);
    } catch (const Error&) {
      if (growing == nullptr || inputs_.empty()) throw;
      open_stack_.reset();
      break;
    }
  }
  names = std::vector<InputName>();
  number_frames();
}

void FrameSet::add_catalogues(std::vector<InputName>& names) const {
  std::vector<InputName*> slow;
  for (InputName& name : names) {
    const bool is_known = growing() && growing_->known.contains(key_of(name));
    if (!is_known && !name.open && !name.dataset && !options_.channel &&
        (without_packing(name.path) != name.path || has_fabio_suffix(name.path)))
      slow.push_back(&name);
  }
  if (slow.size() < 2) return;
  const std::size_t threads =
      options_.threads ? *options_.threads : detect_topology().default_workers();
  parallel_for(slow.size(), threads, [&](std::size_t number) {
    try {
      const auto file = std::make_shared<const File>(File::open_input(slow[number]->path));
      slow[number]->open = open_image_stack(file, {})->info().reopen;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it fails again in its turn.
    }
  });
}

std::unique_ptr<Stack> FrameSet::open(const InputName& name, bool has_frame_masks) const {
  return open_stack(name, {.channel = options_.channel,
                           .marks_dummies = options_.marks_pixels,
                           .applies_frame_masks = options_.marks_pixels && has_frame_masks});
}

std::shared_ptr<const InputFacts> FrameSet::examine(const InputName& name) {
  open_stack_ = open(name, false);
  open_input_ = inputs_.size();
  InputFacts facts = InputFacts::without_path(name, open_stack_->info());
  open_stack_->list_links(facts.links);
  if (const auto own = facts.links.files.extract(std::filesystem::absolute(name.path)))
    facts.holds_pixels = own.mapped();
  std::vector<std::uint8_t> mask = open_stack_->unmapped_pixels();
  if (options_.heeds_detector) {
    const PixelFacts pixels = open_stack_->pixel_facts();
    merge_masks(mask, pixels.mask);
    facts.limits = pixels.limits;
    facts.has_frame_masks = pixels.has_frame_masks;
    if (facts.has_frame_masks) open_stack_ = open(name, true);
  }
  if (!mask.empty()) {
    facts.mask = latest_mask_ && *latest_mask_ == mask
                     ? latest_mask_
                     : std::make_shared<const std::vector<std::uint8_t>>(std::move(mask));
  }
  if (!inputs_.empty() && inputs_.back().facts->can_stand_for(facts)) return inputs_.back().facts;
  return std::make_shared<const InputFacts>(std::move(facts));
}

std::shared_ptr<const InputFacts> FrameSet::recall(const InputName& name) {
  if (name.is_in_memory) return examine(name);
  const auto with_files = [&](FileWatch watch, const InputFacts& facts) {
    watch.add(name.path);
    for (const auto& file : facts.links.files) watch.add(file.first);
    return watch;
  };
  const std::string key = key_of(name);
  if (const auto known = growing_->known.find(key); known != growing_->known.end()) {
    const auto& [facts, watch] = known->second;
    if (!watch.may_differ_from(with_files({}, *facts))) return facts;
    growing_->known.erase(known);
  }
  const FileWatch watch;
  std::shared_ptr<const InputFacts> facts = examine(name);
  if (facts->links.missing.empty()) growing_->known[key] = {facts, with_files(watch, *facts)};
  return facts;
}

void FrameSet::add(const InputName& name) {
  if (!name.is_in_memory) links_.add(std::filesystem::absolute(name.path), false);
  open_stack_.reset();
  Input input{name.path, nullptr};
  try {
    input.facts = growing() ? recall(name) : examine(name);
  } catch (const DamagedData& error) {
    if (open_stack_) throw;
    inputs_.push_back(faulty_input(name, 1, {FrameStatus::damaged, error.what()}));
    return;
  }
  const InputFacts& facts = *input.facts;
  const StackInfo& info = facts.info;
  if (shape_.pixels() == 0) shape_ = info.shape;
  if (info.shape != shape_) {
    fail("{}: its frames are {}, but those before it are {}", input.title(), to_string(info.shape),
         to_string(shape_));
  }
  inputs_.push_back(std::move(input));
  warnings_.insert(warnings_.end(), info.warnings.begin(), info.warnings.end());
  for (const std::string& path : facts.links.left_open)
    warnings_.push_back(path + ": its writer has not closed it; it is read as it was last flushed");
  if (facts.holds_pixels) links_.add(std::filesystem::absolute(name.path), true);
  links_.add(facts.links);
  if (facts.mask && std::exchange(latest_mask_, facts.mask) != facts.mask)
    merge_masks(mask_, *facts.mask);
}

void FrameSet::number_frames() {
  const bool is_series =
      shape_.pixels() > 0 && std::ranges::all_of(inputs_, [](const Input& input) {
        return input.frames() == 1 && input.dataset().empty();
      });
  const auto unreadable = std::ranges::find_if(
      inputs_, [](const Input& input) { return input.facts->fault.has_value(); });
  if (!is_series && unreadable != inputs_.end()) {
    const auto& fault = unreadable->facts->fault;
    if (fault && (!growing() || unreadable == inputs_.begin()))
      fail("{}: {}", unreadable->path, fault->reason);
    inputs_.erase(unreadable, inputs_.end());
  }
  if (options_.finds_series_gaps) insert_gaps();
  for (Input& input : inputs_) {
    input.first_frame = frames_;
    frames_ += input.frames();
    if (frames_ > limits::kFrames)
      fail("{}: takes the job beyond the limit of {} frames", input.title(), limits::kFrames);
  }
}

void FrameSet::insert_gaps() {
  const std::vector<SeriesGap> gaps = find_series_gaps(inputs_);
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
          faulty_input({gap->path, std::nullopt}, gap->frames, fault, gap->first_frame));
      links_.missing.insert(gap->path + ": " + fault.reason);
    }
  }
}

const Input& FrameSet::holder_of(std::size_t index) const {
  return *std::prev(std::ranges::upper_bound(inputs_, index, {}, &Input::first_frame));
}

std::optional<Sensor> FrameSet::sensor() const {
  const auto readable =
      std::ranges::find_if(inputs_, [](const Input& input) { return !input.facts->fault; });
  return readable == inputs_.end() ? std::nullopt : open(readable->name(), false)->sensor();
}

bool FrameSet::was_never_written(std::size_t index) {
  const std::size_t frames = inputs_[open_input_].frames();
  // A lone image has no scan that could have been aborted.
  if (frames == 1) return false;
  if (!written_frames_.contains(open_input_))
    written_frames_.emplace(open_input_, count_written_frames(*open_stack_, frames, growing()));
  return index >= written_frames_.at(open_input_);
}

const Input& FrameSet::open_holder(std::size_t index) {
  const auto number = static_cast<std::size_t>(&holder_of(index) - inputs_.data());
  Input& holder = inputs_[number];
  if (holder.facts->fault || (number == open_input_ && open_stack_)) return holder;
  open_stack_.reset();
  try {
    auto stack = open(holder.name(), holder.facts->has_frame_masks);
    // A file may have grown, but the job keeps the count that it began with.
    if (stack->info().shape != shape_ || stack->info().frames < holder.frames())
      fail("it has changed since the job began");
    open_stack_ = std::move(stack);
    open_input_ = number;
  } catch (const Error& error) {
    auto facts = std::make_shared<InputFacts>(*holder.facts);
    facts->fault = {identify(holder.path) ? FrameStatus::damaged : FrameStatus::missing,
                    error.what()};
    holder.facts = std::move(facts);
  }
  return holder;
}

FrameSurvey FrameSet::survey(std::size_t index) {
  const Input& input = open_holder(index);
  index -= input.first_frame;
  FrameSurvey survey;
  survey.fault = input.facts->fault;
  if (!survey.fault) survey = open_stack_->survey(index);
  if (survey.filling && was_never_written(index)) survey.fault = unwritten_fault();
  return survey;
}

Frame FrameSet::frame(std::size_t index) {
  const Input& input = open_holder(index);
  const InputFacts& facts = *input.facts;
  index -= input.first_frame;
  Frame frame;
  if (facts.fault) {
    frame.content = *facts.fault;
    frame.source = std::make_shared<const std::string>(input.title());
    frame.index_in_source = facts.gap_start.value_or(0) + index;
    return frame;
  }
  frame = open_stack_->frame(index);
  frame.limits = facts.limits;
  if (frame.filling && was_never_written(index)) frame.content = unwritten_fault();
  return frame;
}

}  // namespace ringfold
