// Sorts a stream's messages into series, whatever their order and whichever are absent.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "stream/series_writer.hpp"

namespace ringfold {

struct SequencerRules {
  /// This begins each series' title.
  std::string stream_name;
  /// The job wants one series, and not all that come.
  bool takes_one = false;
  SeriesRules series;
  std::function<SeriesPlace(const SeriesName& name, bool is_wanted)> place;
  /// This is told of each series that is wanted.
  std::function<void(std::shared_ptr<Series>)> announce;
  SpooledBytes spooled_bytes;
};

/// It is for one thread.
class Sequencer {
 public:
  explicit Sequencer(SequencerRules rules) : rules_(std::move(rules)) {}

  /// `owner` holds the message's `size_bytes`.
  void take(Message message, const std::shared_ptr<const void>& owner, std::size_t size_bytes);
  /// Saves what has come, and closes the series that are over. Call it many times a second.
  void tend();
  void restart_timers();
  void close_all();

  [[nodiscard]] bool has_room() const { return !pool_.is_full(); }
  [[nodiscard]] bool has_seen_series() const { return has_seen_series_ || !strays_.empty(); }
  /// Tells whether the one series that was wanted has been closed.
  [[nodiscard]] bool is_finished() const { return is_finished_; }
  /// Makes the series that is open at present the last.
  void take_no_more();

 private:
  struct Stray {
    Message message;
    std::shared_ptr<const void> owner;
  };

  struct Closed {
    SeriesName name;
    std::size_t frames;
  };

  using Writers = std::list<SeriesWriter>;

  Writers::iterator find_open(const SeriesName& name);
  SeriesWriter& open(StartMessage start, bool has_start);
  void close(Writers::iterator writer, bool is_stale = false);
  void take_start(StartMessage start);
  /// Returns false, with nothing done, for an image or an end of a series that is not open.
  bool deliver(Message& message, const std::shared_ptr<const void>& owner);
  /// Opens series for the images whose start has not come, except those of `spared`.
  void adopt_strays(const SeriesName* spared = nullptr);
  [[nodiscard]] bool is_late(const ImageMessage& image) const;

  SequencerRules rules_;
  Writers writers_;
  /// The latest come last.
  std::deque<Closed> closed_;
  /// A series that goes on after a long silence has this start again, and equal masks are shared.
  StartMessage last_start_;
  std::vector<Stray> strays_;
  std::size_t stray_bytes_ = 0;
  Stopwatch since_first_stray_;
  bool has_seen_series_ = false;
  bool has_wanted_series_ = false;
  bool is_finished_ = false;
  /// This comes last, so that its threads end before the writers do.
  WriterPool pool_;
};

}  // namespace ringfold
