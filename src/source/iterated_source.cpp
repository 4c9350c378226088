#include "source/iterated_source.hpp"

#include <utility>

#include "job/options/option_table.hpp"

namespace ringfold {

IteratedSource::IteratedSource(Settings settings, CalibrationCache& calibrations)
    : FileSource(std::move(settings), calibrations) {
  const std::string& name = settings_.modules.front().files.inputs.front();
  for (const char* refused : {"frames", "shard", "stack_stats"}) {
    if (find_option(refused)->is_set_in(settings_.options))
      fail<UsageError>("{} needs frames that have a length and can be indexed", refused);
  }
  std::shared_ptr<const FrameFeed>& given = settings_.attachments.feeds.at(name);
  feed_ = std::make_shared<FrameFeed>(*given);
  feed_->read = [this, read = given->read](std::size_t index) {
    std::shared_ptr<const Image> image = length_ ? nullptr : read(index);
    if (!image && !length_) length_ = index;
    return image;
  };
  given = feed_;
}

ScanSource::News IteratedSource::look(std::vector<FrameStatus>& status) {
  // The first opening takes its sample from the frames that can be read twice.
  if (status.empty()) open(&growing_);
  constexpr std::size_t kLeastRows = 1024;
  growing_.has_ended = length_.has_value();
  feed_->scan_shape = {
      length_.value_or(std::max(2 * outline_.rows, kLeastRows) * settings_.frames_per_row)};
  open(&growing_);
  outline_.wants_turn = !length_;
  return length_ || status.size() < outline_.rows ? News::layout : News::rows;
}

Step IteratedSource::next(const Demand& demand) {
  if (growing_.has_ended) return Pause::end;
  Step step = FileSource::next(
      {demand.status.first(outline_.rows), demand.batch_frames, demand.workers, false});
  auto* batch = std::get_if<Batch>(&step);
  if (batch != nullptr && length_) {
    const std::size_t rows = *length_ / settings_.frames_per_row;
    std::erase_if(batch->frames, [&](const Frame& frame) { return frame.row >= rows; });
  }
  if (batch == nullptr || batch->frames.empty()) return Pause::later;
  return step;
}

}  // namespace ringfold
