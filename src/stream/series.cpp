#include "stream/series.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "platform/arithmetic.hpp"

namespace ringfold {
namespace {

/// Memory is given back in whole pages.
std::size_t spool_page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

/// A report shows only the first few.
constexpr std::size_t kMostDamageReasons = 1000;

}  // namespace

Series::Series(std::string title, StartMessage start, SeriesPlace place, SpooledBytes spooled_bytes)
    : title_(std::move(title)),
      start_(std::move(start)),
      place_(std::move(place)),
      spooled_bytes_(std::move(spooled_bytes)),
      is_abandoned_(place_.output.empty()) {}

Series::~Series() { abandon(); }

Series::State Series::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void Series::set_format(const FrameFormat& format) {
  const std::scoped_lock lock(mutex_);
  state_.format = format;
  encoding_ = std::make_shared<const Encoding>(Encoding{format.type, false, format.filters()});
}

bool Series::claim(std::size_t frame, const FrameTimes& times) {
  const std::scoped_lock lock(mutex_);
  slots_.resize(std::max(slots_.size(), frame + 1));
  Slot& slot = slots_[frame];
  if (slot.whereabouts != Whereabouts::absent && slot.whereabouts != Whereabouts::damaged)
    return false;
  slot = {.whereabouts = Whereabouts::claimed, .times = times};
  return true;
}

void Series::settle(std::size_t frame, const PayloadChunk& chunk, std::uint64_t offset,
                    Whereabouts whereabouts) {
  slots_[frame] = {offset, static_cast<std::uint32_t>(chunk.size_bytes()), whereabouts,
                   chunk.is_plain, slots_[frame].times};
  state_.frames = std::max(state_.frames, frame + 1);
  ++state_.arrived;
  state_.unsaved += whereabouts == Whereabouts::saved ? 0 : 1;
}

void Series::note_saved(std::size_t frame, const PayloadChunk& chunk, const StoredBytes& stored) {
  const std::scoped_lock lock(mutex_);
  raw_ = stored.file;
  settle(frame, chunk, stored.offset, Whereabouts::saved);
}

void Series::spool(std::size_t frame, const PayloadChunk& chunk) {
  std::unique_lock lock(mutex_);
  if (is_abandoned_) return settle(frame, chunk, 0, Whereabouts::released);
  if (!spool_) {
    spool_ = std::make_unique<PayloadFile>(
        std::make_shared<const File>(File::in_memory_only(title_)), PayloadFile::Chunks::discarded);
  }
  lock.unlock();
  const std::uint64_t offset = spool_->append(chunk.prefix, chunk.rest, spool_page_bytes());
  lock.lock();
  settle(frame, chunk, offset, Whereabouts::spooled);
  spooled_.push_back(frame);
  *spooled_bytes_ += round_up(chunk.size_bytes(), spool_page_bytes());
}

void Series::note_damage(std::size_t frame, const std::string& reason, bool is_claimed) {
  const std::scoped_lock lock(mutex_);
  slots_.resize(std::max(slots_.size(), frame + 1));
  if (!is_claimed && slots_[frame].whereabouts != Whereabouts::absent) return;
  slots_[frame].whereabouts = Whereabouts::damaged;
  state_.frames = std::max(state_.frames, frame + 1);
  if (damage_.size() < kMostDamageReasons) damage_[frame] = reason;
}

bool Series::note_saving_failure(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (!state_.saving_failure.empty()) return false;
  state_.saving_failure = reason;
  return true;
}

void Series::end(std::size_t frames, bool is_withdrawn) {
  const std::scoped_lock lock(mutex_);
  state_.frames = frames;
  state_.has_ended = true;
  state_.is_withdrawn = is_withdrawn;
}

std::variant<Fault, Pieces> Series::locate(std::size_t frame) const {
  const std::scoped_lock lock(mutex_);
  const Slot slot = frame < slots_.size() ? slots_[frame] : Slot();
  if (slot.whereabouts == Whereabouts::damaged) {
    const auto reason = damage_.find(frame);
    return Fault{FrameStatus::damaged,
                 reason != damage_.end() ? reason->second : "its message is malformed"};
  }
  if (slot.whereabouts == Whereabouts::released)
    return Fault{FrameStatus::missing, "it was not saved, and could not be kept any longer"};
  const bool is_saved = slot.whereabouts == Whereabouts::saved;
  if (!state_.format || !(is_saved || slot.whereabouts == Whereabouts::spooled))
    return Fault{FrameStatus::missing, "it never came"};
  const Shape shape = state_.format->shape;
  auto chunk = std::make_shared<Chunk>();
  chunk->encoding = encoding_;
  chunk->decoded_bytes = shape.pixels() * pixel_bytes(encoding_->type);
  chunk->stored = {is_saved ? raw_ : spool_->file(), slot.offset, slot.size_bytes};
  chunk->skipped_filters = slot.is_plain && !encoding_->filters.empty() ? 1 : 0;
  return Pieces{{std::move(chunk), 0, shape.columns, {{}, shape}}};
}

std::vector<bool> Series::list_readable(std::size_t frames) const {
  const std::scoped_lock lock(mutex_);
  std::vector<bool> readable(frames);
  for (std::size_t frame = 0; frame < std::min(frames, slots_.size()); ++frame) {
    const Whereabouts own = slots_[frame].whereabouts;
    readable[frame] = own == Whereabouts::saved || own == Whereabouts::spooled;
  }
  return readable;
}

std::vector<double> Series::times(std::size_t which, std::size_t frames) const {
  const std::scoped_lock lock(mutex_);
  std::vector<double> values(frames, kNoTimes.front());
  for (std::size_t frame = 0; frame < std::min(frames, slots_.size()); ++frame)
    values[frame] = slots_[frame].times.at(which);
  return values;
}

void Series::release(const std::function<bool(std::size_t frame)>& is_spent) {
  std::vector<StoredBytes> spent;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(spooled_, [&](std::size_t frame) {
      if (!is_spent(frame)) return false;
      Slot& slot = slots_[frame];
      slot.whereabouts = Whereabouts::released;
      spent.push_back({spool_->file(), slot.offset, round_up(slot.size_bytes, spool_page_bytes())});
      return true;
    });
  }
  for (const auto& [file, offset, size] : spent) {
    file->try_discarding(offset, size);
    *spooled_bytes_ -= size;
  }
}

void Series::abandon() {
  {
    const std::scoped_lock lock(mutex_);
    is_abandoned_ = true;
  }
  release([](std::size_t /*frame*/) { return true; });
}

}  // namespace ringfold
