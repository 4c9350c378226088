// One series of a stream: what the recorder's threads have received, and where the job finds it.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "input/hdf5/pieces.hpp"
#include "stream/raw_file.hpp"

namespace ringfold {

struct SeriesPlace {
  /// This is empty for a series that the job does not integrate.
  std::string output;
  /// This is empty if the frames are not to be saved.
  std::string raw;
};

/// Counts the bytes of all series that wait in memory, because they are in no raw file.
using SpooledBytes = std::shared_ptr<std::atomic<std::size_t>>;

/// Any thread may use it.
class Series {
 public:
  struct State {
    /// This is one more than the highest frame that has come or, at the end, that was due.
    std::size_t frames = 0;
    /// So many of them have come whole.
    std::size_t arrived = 0;
    /// So many of those are in no raw file.
    std::size_t unsaved = 0;
    /// Why the raw file lacks some, if there is one.
    std::string saving_failure{};
    bool has_ended = false;
    /// It has turned out to be left over from an earlier acquisition.
    bool is_withdrawn = false;
    std::optional<FrameFormat> format{};
  };

  Series(std::string title, StartMessage start, SeriesPlace place, SpooledBytes spooled_bytes);
  Series(const Series&) = delete;
  Series& operator=(const Series&) = delete;
  ~Series();

  /// Messages call it this.
  [[nodiscard]] const std::string& title() const { return title_; }
  [[nodiscard]] const StartMessage& start() const { return start_; }
  [[nodiscard]] const SeriesPlace& place() const { return place_; }
  [[nodiscard]] State state() const;

  // The recorder calls these.

  void set_format(const FrameFormat& format);
  /// Returns false if the frame has come before.
  bool claim(std::size_t frame, const FrameTimes& times);
  void note_saved(std::size_t frame, const PayloadChunk& chunk, const StoredBytes& stored);
  /// Keeps the frame in memory until it is released. Throws if even that fails.
  void spool(std::size_t frame, const PayloadChunk& chunk);
  /// Without `is_claimed`, this changes nothing for a frame that has come whole.
  void note_damage(std::size_t frame, const std::string& reason, bool is_claimed);
  /// Returns whether it is the first.
  bool note_saving_failure(const std::string& reason);
  void end(std::size_t frames, bool is_withdrawn);

  // The job calls these.

  /// Returns the frame's chunk, or why there is none.
  [[nodiscard]] std::variant<Fault, Pieces> locate(std::size_t frame) const;
  /// Tells for each of the first `frames` whether it can be read.
  [[nodiscard]] std::vector<bool> list_readable(std::size_t frames) const;
  [[nodiscard]] std::vector<double> times(std::size_t which, std::size_t frames) const;
  /// Frees the spooled frames that `is_spent` names. None of them may be in a worker's hands.
  void release(const std::function<bool(std::size_t frame)>& is_spent);
  /// Frees all, and spools no more.
  void abandon();

 private:
  enum class Whereabouts : std::uint8_t { absent, claimed, saved, spooled, released, damaged };

  struct Slot {
    std::uint64_t offset = 0;
    std::uint32_t size_bytes = 0;
    Whereabouts whereabouts = Whereabouts::absent;
    bool is_plain = false;
    FrameTimes times = kNoTimes;
  };

  void settle(std::size_t frame, const PayloadChunk& chunk, std::uint64_t offset,
              Whereabouts whereabouts);

  std::string title_;
  StartMessage start_;
  SeriesPlace place_;
  SpooledBytes spooled_bytes_;

  mutable std::mutex mutex_;
  State state_;
  std::shared_ptr<const Encoding> encoding_;
  std::deque<Slot> slots_;
  std::map<std::size_t, std::string> damage_;
  std::shared_ptr<const File> raw_;
  std::unique_ptr<PayloadFile> spool_;
  std::vector<std::size_t> spooled_;
  bool is_abandoned_ = false;
};

}  // namespace ringfold
