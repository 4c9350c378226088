#include "input/frame_selection.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {

void FrameSelection::add(std::size_t first, std::size_t step, std::size_t count) {
  runs_.push_back({count_, first, step});
  count_ += count;
}

void FrameSelection::keep(std::size_t first_row, std::size_t count) {
  dropped_rows_ += first_row;
  count_ = count;
}

std::size_t FrameSelection::frame_of(std::size_t row) const {
  row += dropped_rows_;
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, row, {}, &Run::first_row));
  return run.first + (row - run.first_row) * run.step;
}

std::optional<std::size_t> FrameSelection::step() const {
  return runs_.size() == 1 ? std::optional(runs_.front().step) : std::nullopt;
}

FrameList::FrameList(std::string text) : text_(std::move(text)) {
  for (const std::string_view item : split(text_, ',')) {
    const std::vector<std::string_view> parts = split(item, ':');
    std::array<std::optional<std::int64_t>, 3> numbers;
    bool well_formed = !item.empty() && parts.size() <= numbers.size();
    for (std::size_t i = 0; well_formed && i < parts.size(); ++i) {
      numbers.at(i) = parse_number<std::int64_t>(trim(parts[i]));
      well_formed = numbers.at(i) || (parts.size() > 1 && trim(parts[i]).empty());
    }
    slices_.push_back({numbers[0], numbers[1], numbers[2].value_or(1), parts.size() == 1});
    if (!well_formed || slices_.back().step < 1) {
      fail<UsageError>(
          "--frames '{}' is not START:STOP:STEP, with whole numbers and a step above 0, or a list "
          "such as 0,5,10:20",
          excerpt(text_));
    }
  }
}

FrameSelection FrameList::select(std::size_t frames) const {
  const auto total = static_cast<std::int64_t>(frames);
  const auto absolute = [&](std::int64_t number) { return number < 0 ? number + total : number; };
  FrameSelection selection;
  for (const Slice& slice : slices_) {
    const std::int64_t start = absolute(slice.start.value_or(0));
    const std::int64_t stop =
        slice.is_single ? std::min(start, total) + 1 : absolute(slice.stop.value_or(total));
    if (start < 0 || stop > total)
      fail("--frames {} reaches past the {} of the input", excerpt(text_),
           count_of(frames, "frame"));
    if (stop <= start)
      fail("--frames {} {} none of the {}", excerpt(text_),
           slices_.size() == 1 ? "selects" : "has a slice that selects", count_of(frames, "frame"));
    selection.add(static_cast<std::size_t>(start), static_cast<std::size_t>(slice.step),
                  static_cast<std::size_t>((stop - start - 1) / slice.step + 1));
  }
  if (selection.count() > limits::kFrames)
    fail("--frames selects more than the limit of {} frames", limits::kFrames);
  return selection;
}

}  // namespace ringfold
