#include "input/frame_selection.hpp"

#include <array>
#include <utility>

#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {

FrameSlice::FrameSlice(std::string text) : text_(std::move(text)) {
  const std::vector<std::string_view> parts = split(text_, ':');
  std::array<std::optional<std::int64_t>, 3> numbers;
  bool well_formed = !text_.empty() && parts.size() <= numbers.size();
  for (std::size_t i = 0; well_formed && i < parts.size(); ++i) {
    numbers.at(i) = parse_number<std::int64_t>(trim(parts[i]));
    well_formed = numbers.at(i) || (parts.size() > 1 && trim(parts[i]).empty());
  }
  start_ = numbers[0];
  stop_ = numbers[1];
  step_ = numbers[2].value_or(1);
  single_ = parts.size() == 1;
  if (!well_formed || step_ < 1) {
    fail<UsageError>("--frames '{}' is not START:STOP:STEP, with whole numbers and a step above 0",
                     text_);
  }
}

FrameSelection FrameSlice::select(std::size_t frames) const {
  const auto total = static_cast<std::int64_t>(frames);
  const auto absolute = [&](std::int64_t number) { return number < 0 ? number + total : number; };
  const std::int64_t start = absolute(start_.value_or(0));
  const std::int64_t stop = single_ ? std::min(start, total) + 1 : absolute(stop_.value_or(total));
  if (start < 0 || stop > total)
    fail("--frames {} reaches past the {} of the input", text_, count_of(frames, "frame"));
  if (stop <= start) fail("--frames {} selects none of the {}", text_, count_of(frames, "frame"));
  return {static_cast<std::size_t>(start), static_cast<std::size_t>(step_),
          static_cast<std::size_t>((stop - start - 1) / step_ + 1)};
}

}  // namespace ringfold
