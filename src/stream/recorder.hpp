// Receives one detector's stream on a thread of its own, and saves it ahead of any integrating.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "stream/sequencer.hpp"

namespace ringfold {

struct RecorderOptions {
  StreamAddress address;
  std::optional<std::string> relay;
  bool takes_one = false;
  /// Their `warn` is the recorder's to set.
  SeriesRules series;
  /// The recorder's thread calls this.
  std::function<SeriesPlace(const SeriesName& name, bool is_wanted)> place;
};

class Recorder {
 public:
  struct Notice {
    std::string text;
    /// It says why nothing happens, and is of no use later.
    bool is_wait = false;
  };

  /// Throws if the relay cannot listen. A detector that is not there is waited for.
  explicit Recorder(RecorderOptions options);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  /// Ends the open series with the frames that have come, and waits until those are saved.
  ~Recorder();

  /// These two return what is new since the last call.
  std::vector<std::shared_ptr<Series>> take_series();
  std::vector<Notice> take_notices();

  /// Tells whether it waits for the job to free frames that are in no raw file.
  [[nodiscard]] bool is_spool_full() const;
  /// Once this is so, every series has ended and has been announced.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Throws what has ended it, if that was a failure.
  void check() const;

  // Neither of these waits.

  void stop() { is_stopping_ = true; }
  void stop_after_series() { is_taking_last_ = true; }

 private:
  struct Sockets;

  void notify(std::string text, bool is_wait = false);
  void run();
  void receive_all(Sequencer& sequencer);
  /// Returns false if there was none.
  bool receive_one(Sequencer& sequencer);
  /// Returns why no message can be taken at present, or null.
  [[nodiscard]] const char* find_hold_up(const Sequencer& sequencer) const;
  void watch_silence(const Sequencer& sequencer);

  RecorderOptions options_;
  std::string name_;
  std::unique_ptr<Sockets> sockets_;
  SpooledBytes spooled_bytes_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> is_taking_last_ = false;
  std::atomic<bool> has_ended_ = false;

  // Only the thread uses these.
  Stopwatch age_;
  std::size_t messages_ = 0;
  std::size_t malformed_ = 0;
  std::size_t unrelayed_ = 0;

  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Series>> series_;
  std::vector<Notice> notices_;
  std::string last_notice_;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace ringfold
