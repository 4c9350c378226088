#include "stream/series_writer.hpp"

#include <algorithm>
#include <utility>

#include "codec/damaged_data.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr double kCommitSeconds = 0.1;
/// With several connections, an end overtakes the last images.
constexpr double kLateImageSeconds = 1;
constexpr double kUsualIdleSeconds = 60;
/// A frame that lies so far beyond the others is believed only if the next one follows it.
constexpr std::size_t kLongestLeap = 100'000;
constexpr std::size_t kLongestStep = 64;
/// Some plan far more frames than they need. Up to so many absent ones always get their rows.
constexpr std::size_t kLeastAbsentRows = 100;

}  // namespace

SeriesWriter::SeriesWriter(std::shared_ptr<Series> series, bool has_start, const SeriesRules& rules)
    : series_(std::move(series)), has_start_(has_start), rules_(rules) {}

std::optional<std::size_t> SeriesWriter::planned_frames() const {
  const std::optional<std::size_t> planned = series_->start().header.planned_frames;
  return planned > 0 ? planned : std::nullopt;
}

bool SeriesWriter::is_credible(std::size_t frame) {
  if (frame >= limits::kFrames) return false;
  // A detector that counts on beyond its plan is believed too.
  if (frame <= frames_) return true;
  if (frame < frames_ + kLongestLeap && frame < planned_frames().value_or(frame + 1)) return true;
  const std::optional<std::size_t> last = std::exchange(last_incredible_, frame);
  return last && frame > *last && frame <= *last + kLongestStep;
}

void SeriesWriter::note_saving_failure(const std::string& reason) {
  if (!series_->note_saving_failure(reason)) return;
  rules_.warn(reason + "; frames are still integrated, but are lost until there is room again");
}

void SeriesWriter::begin_saving(const FrameFormat& format) {
  series_->set_format(format);
  if (series_->place().raw.empty()) return;
  try {
    raw_.emplace(series_->place().raw, series_->start(), format);
  } catch (const Error& error) {
    if (series_->note_saving_failure(error.what()))
      rules_.warn(fmt::format("{}; this series is integrated, but not saved", error.what()));
  }
}

std::string SeriesWriter::fit(ImageMessage& image) {
  const SeriesHeader& header = series_->start().header;
  const Payload first = image.images.front().payload;
  FrameFormat fresh;
  if (!format_) {
    fresh = {header.shape.value_or(first.shape), first.type, first.packing, header.channels};
    for (std::size_t i = 0; header.channels.empty() && i < image.images.size(); ++i)
      fresh.channels.push_back(image.images[i].channel);
    fresh.has_channel_axis = fresh.channels.size() > 1 || rules_.channel;
  }
  const FrameFormat& due = format_ ? *format_ : fresh;
  std::vector<ChannelImage> ordered;
  for (const std::string& channel : due.channels) {
    const auto found = std::ranges::find(image.images, channel, &ChannelImage::channel);
    if (found == image.images.end()) return fmt::format("it lacks the channel '{}'", channel);
    const Payload& own = ordered.emplace_back(*found).payload;
    if (own.shape != due.shape || own.type != due.type) {
      return fmt::format("it is {} of {}, but its series is {} of {}", to_string(own.shape),
                         name_of(own.type), to_string(due.shape), name_of(due.type));
    }
  }
  image.images = std::move(ordered);
  if (!format_) begin_saving(format_.emplace(std::move(fresh)));
  return "";
}

void SeriesWriter::write(const ImageMessage& image, Packing packing) {
  for (std::size_t channel = 0; channel < image.images.size(); ++channel) {
    const bool is_wanted = channel == rules_.channel.value_or(0);
    try {
      const PayloadChunk chunk = chunk_for(image.images[channel].payload, packing);
      std::optional<StoredBytes> stored;
      try {
        if (raw_) stored = StoredBytes{raw_->file(), raw_->save(image.frame, channel, chunk)};
      } catch (const Error& error) {
        note_saving_failure(error.what());
      }
      if (is_wanted && stored) series_->note_saved(image.frame, chunk, *stored);
      if (is_wanted && !stored) series_->spool(image.frame, chunk);
    } catch (const std::exception& error) {
      if (is_wanted) series_->note_damage(image.frame, error.what(), true);
    }
  }
}

void SeriesWriter::take(ImageMessage image, std::shared_ptr<const void> owner, WriterPool& pool) {
  if (!is_credible(image.frame)) {
    ++incredible_;
    return;
  }
  if (image.damage.empty()) image.damage = fit(image);
  quiet_.lap();
  frames_ = std::max(frames_, image.frame + 1);
  if (!image.damage.empty() || !format_) {
    series_->note_damage(image.frame, image.damage, false);
    if (!std::exchange(has_told_of_damage_, true))
      rules_.warn(fmt::format("{}, frame {}: {}", series_->title(), image.frame, image.damage));
    return;
  }
  if (!series_->claim(image.frame, image.times)) {
    ++repeated_;
    return;
  }
  ++claimed_;
  if (raw_) raw_->note_times(image.frame, image.times);
  std::size_t size_bytes = 0;
  for (const ChannelImage& own : image.images) size_bytes += own.payload.bytes.size();
  ++writes_under_way_;
  pool.run(size_bytes,
           [this, image = std::move(image), owner = std::move(owner), packing = format_->packing] {
             write(image, packing);
             has_uncommitted_ = true;
             --writes_under_way_;
           });
}

void SeriesWriter::note_end() {
  if (!std::exchange(has_end_, true)) quiet_.lap();
}

void SeriesWriter::tend() {
  if (!raw_ || since_commit_.seconds() < kCommitSeconds || !has_uncommitted_.exchange(false))
    return;
  since_commit_.lap();
  try {
    raw_->commit(rules_.least_frames);
  } catch (const Error& error) {
    has_uncommitted_ = true;
    note_saving_failure(error.what());
  }
}

bool SeriesWriter::is_over() const {
  const bool is_whole = claimed_ == frames_ && planned_frames() && claimed_ >= planned_frames();
  if (has_end_) return is_whole || quiet_.seconds() > kLateImageSeconds;
  if (is_whole) return quiet_.seconds() > rules_.end_patience_seconds;
  // The first trigger may come long after the start.
  const double frame_seconds = series_->start().header.frame_seconds;
  return frames_ > 0 &&
         quiet_.seconds() > rules_.idle_seconds.value_or(kUsualIdleSeconds + 2 * frame_seconds);
}

std::size_t SeriesWriter::choose_final_frames() {
  const std::size_t planned = planned_frames().value_or(0);
  if (frames_ == 0) return 0;
  if (planned <= frames_ + std::max(frames_, kLeastAbsentRows) || rules_.least_frames > frames_)
    return std::max({frames_, rules_.least_frames > frames_ ? rules_.least_frames : planned});
  rules_.warn(
      fmt::format("{}: has ended after {} of the {} that were planned; one missing frame stands "
                  "for the rest",
                  series_->title(), frames_, count_of(planned, "frame")));
  return frames_ + 1;
}

void SeriesWriter::close(const std::optional<std::string>& stale_raw) {
  const std::string& title = series_->title();
  if (repeated_ > 0)
    rules_.warn(fmt::format("{}: {} came again, and the first counts", title,
                            count_of(repeated_, "frame")));
  if (incredible_ > 0)
    rules_.warn(fmt::format("{}: left out {} with a number far beyond the others", title,
                            count_of(incredible_, "frame")));
  const std::size_t frames = choose_final_frames();
  try {
    if (raw_) raw_->commit(frames);
    if (raw_) raw_->file()->check_closing();
  } catch (const Error& error) {
    note_saving_failure(error.what());
  }
  if (stale_raw) {
    const bool is_moved = raw_ && move_file(series_->place().raw, *stale_raw, false) == 0;
    rules_.warn(fmt::format("{}: is left over from before, and is not integrated{}", title,
                            is_moved ? "; its frames are in " + *stale_raw : ""));
  }
  raw_.reset();
  series_->end(frames, stale_raw.has_value());
}

}  // namespace ringfold
