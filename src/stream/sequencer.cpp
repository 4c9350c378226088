#include "stream/sequencer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <thread>
#include <utility>

namespace ringfold {
namespace {

/// Images wait for a start that they may have overtaken, within these bounds.
constexpr double kStraySeconds = 0.3;
constexpr std::size_t kMostStrayBytes = std::size_t{128} << 20;
constexpr std::size_t kMostRememberedSeries = 1024;
/// Beyond this, the oldest series is closed without waiting for its late images.
constexpr std::size_t kMostOpenSeries = 16;

const SeriesName* series_of(const Message& message) {
  if (const auto* image = std::get_if<ImageMessage>(&message)) return &image->series;
  const auto* end = std::get_if<EndMessage>(&message);
  return end != nullptr ? &end->series : nullptr;
}

}  // namespace

Sequencer::Writers::iterator Sequencer::find_open(const SeriesName& name) {
  return std::ranges::find_if(writers_, [&](const SeriesWriter& writer) {
    return writer.series()->start().series == name;
  });
}

SeriesWriter& Sequencer::open(StartMessage start, bool has_start) {
  if (writers_.size() >= kMostOpenSeries) close(writers_.begin());
  const bool is_wanted = !rules_.takes_one || !has_wanted_series_;
  has_seen_series_ = has_wanted_series_ = true;
  SeriesPlace place = rules_.place(start.series, is_wanted);
  std::string title = fmt::format("{}, series {}", rules_.stream_name, start.series.number);
  const auto series = std::make_shared<Series>(std::move(title), std::move(start), std::move(place),
                                               rules_.spooled_bytes);
  if (is_wanted) rules_.announce(series);
  return writers_.emplace_back(series, has_start, rules_.series);
}

void Sequencer::close(Writers::iterator writer, bool is_stale) {
  while (!writer->has_settled()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const Series& series = *writer->series();
  const SeriesName& name = series.start().series;
  writer->close(is_stale ? std::optional(rules_.place(name, false).raw) : std::nullopt);
  if (is_stale) {
    has_wanted_series_ = false;
  } else if (!series.place().output.empty()) {
    is_finished_ |= rules_.takes_one;
  } else if (writer->frames() > 0) {
    rules_.series.warn(fmt::format(
        "{}: is not integrated, since this job takes one series; a folder as the output takes "
        "all{}",
        series.title(),
        series.place().raw.empty() ? "" : ", and what came of it is in " + series.place().raw));
  }
  closed_.push_back({name, writer->frames()});
  if (closed_.size() > kMostRememberedSeries) closed_.pop_front();
  writers_.erase(writer);
}

void Sequencer::take_start(StartMessage start) {
  const SeriesName name = start.series;
  if (const auto same = find_open(name); same != writers_.end()) {
    // Without a unique id, it is a new series after a restart of the detector.
    if (!name.unique_id.empty() || same->frames() == 0) return;
    close(same);
  } else if (!name.unique_id.empty() && std::ranges::count(closed_, name, &Closed::name) > 0) {
    return;
  }
  adopt_strays(&name);
  for (auto writer = writers_.begin(); writer != writers_.end();) {
    const auto own = writer++;
    own->note_end();
    const bool is_wanted = !own->series()->place().output.empty();
    if (rules_.takes_one && is_wanted && !own->has_start()) close(own, true);
  }
  std::vector<SharedMask>& masks = start.header.masks;
  for (std::size_t i = 0; i < std::min(masks.size(), last_start_.header.masks.size()); ++i) {
    if (*masks[i] == *last_start_.header.masks[i]) masks[i] = last_start_.header.masks[i];
  }
  last_start_ = start;
  open(std::move(start), true);
  adopt_strays();
}

bool Sequencer::deliver(Message& message, const std::shared_ptr<const void>& owner) {
  const auto writer = find_open(*series_of(message));
  if (writer == writers_.end()) return false;
  if (auto* image = std::get_if<ImageMessage>(&message)) {
    writer->take(std::move(*image), owner, pool_);
  } else {
    writer->note_end();
  }
  return true;
}

void Sequencer::adopt_strays(const SeriesName* spared) {
  stray_bytes_ = 0;
  for (Stray& stray : std::exchange(strays_, {})) {
    const SeriesName name = *series_of(stray.message);
    if (spared != nullptr && name == *spared) {
      strays_.push_back(std::move(stray));
      continue;
    }
    if (deliver(stray.message, stray.owner) || std::holds_alternative<EndMessage>(stray.message))
      continue;
    const bool goes_on = has_seen_series_ && last_start_.series == name;
    const std::string& title =
        open(goes_on ? last_start_ : StartMessage{name, {}}, false).series()->title();
    rules_.series.warn(title + (goes_on ? ": goes on after it seemed to have ended, in a new file"
                                        : ": its start never came, so neither its mask nor its "
                                          "saturation value nor its length is known; connect "
                                          "before the detector is armed"));
    deliver(stray.message, stray.owner);
  }
}

bool Sequencer::is_late(const ImageMessage& image) const {
  const auto latest_first = std::views::reverse(closed_);
  const auto closed = std::ranges::find(latest_first, image.series, &Closed::name);
  return closed != latest_first.end() && image.frame < closed->frames;
}

void Sequencer::take(Message message, const std::shared_ptr<const void>& owner,
                     std::size_t size_bytes) {
  if (auto* start = std::get_if<StartMessage>(&message)) return take_start(std::move(*start));
  if (series_of(message) == nullptr || deliver(message, owner)) return;
  const auto* image = std::get_if<ImageMessage>(&message);
  if (image != nullptr && is_late(*image)) {
    rules_.series.warn(fmt::format("{}, series {}: a frame came after its end, and is left out",
                                   rules_.stream_name, image->series.number));
    return;
  }
  if (image == nullptr ? strays_.empty() : !image->damage.empty()) return;
  if (strays_.empty()) since_first_stray_.lap();
  strays_.push_back({std::move(message), owner});
  stray_bytes_ += size_bytes + sizeof(Stray);
  if (stray_bytes_ > kMostStrayBytes) adopt_strays();
}

void Sequencer::tend() {
  if (!strays_.empty() && since_first_stray_.seconds() > kStraySeconds) adopt_strays();
  for (auto writer = writers_.begin(); writer != writers_.end();) {
    const auto own = writer++;
    if (own->is_over() && own->has_settled()) {
      close(own);
    } else {
      own->tend();
    }
  }
}

void Sequencer::restart_timers() {
  for (SeriesWriter& writer : writers_) writer.restart_timers();
}

void Sequencer::take_no_more() {
  rules_.takes_one = has_wanted_series_ = true;
  is_finished_ |=
      std::ranges::all_of(writers_, [](const SeriesWriter& own) { return own.frames() == 0; });
}

void Sequencer::close_all() {
  adopt_strays();
  while (!writers_.empty()) close(writers_.begin());
}

}  // namespace ringfold
