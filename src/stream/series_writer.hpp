// Takes the images of one open series into its raw file, and decides when the series is over.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "platform/stopwatch.hpp"
#include "stream/series.hpp"
#include "stream/writer_pool.hpp"

namespace ringfold {

struct SeriesRules {
  std::optional<std::size_t> channel;
  std::optional<double> idle_seconds;
  /// A map needs so many frames, however few come.
  std::size_t least_frames = 0;
  /// After the last frame, the end is waited for so long.
  double end_patience_seconds = 0;
  /// Any thread may call this.
  std::function<void(std::string)> warn;
};

/// Only the recorder's thread may use it, and must keep it until it has settled.
class SeriesWriter {
 public:
  /// `rules` outlives it.
  SeriesWriter(std::shared_ptr<Series> series, bool has_start, const SeriesRules& rules);

  [[nodiscard]] const std::shared_ptr<Series>& series() const { return series_; }
  [[nodiscard]] bool has_start() const { return has_start_; }
  /// This is one more than the highest frame that has come.
  [[nodiscard]] std::size_t frames() const { return frames_; }

  /// `owner` holds what the image points into.
  void take(ImageMessage image, std::shared_ptr<const void> owner, WriterPool& pool);
  /// Says that the series has ended, or that another has begun. Late images are still taken.
  void note_end();
  /// A silence that the recorder itself has caused does not count.
  void restart_timers() { quiet_.lap(); }

  /// Brings the raw file up to date, a few times a second.
  void tend();
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] bool has_settled() const { return writes_under_way_ == 0; }
  /// Ends the series, once it has settled. With `stale_raw`, it is withdrawn and its file goes
  /// there.
  void close(const std::optional<std::string>& stale_raw = std::nullopt);

 private:
  [[nodiscard]] std::optional<std::size_t> planned_frames() const;
  bool is_credible(std::size_t frame);
  /// Puts the images in the order of the channels, or says why they do not fit the series.
  std::string fit(ImageMessage& image);
  void begin_saving(const FrameFormat& format);
  void write(const ImageMessage& image, Packing packing);
  void note_saving_failure(const std::string& reason);
  std::size_t choose_final_frames();

  std::shared_ptr<Series> series_;
  bool has_start_;
  const SeriesRules& rules_;
  std::optional<FrameFormat> format_;
  std::optional<RawFile> raw_;
  std::size_t frames_ = 0;
  std::size_t claimed_ = 0;
  std::size_t repeated_ = 0;
  std::size_t incredible_ = 0;
  std::optional<std::size_t> last_incredible_;
  bool has_told_of_damage_ = false;
  bool has_end_ = false;
  Stopwatch quiet_;
  Stopwatch since_commit_;
  std::atomic<bool> has_uncommitted_ = false;
  std::atomic<std::size_t> writes_under_way_ = 0;
};

}  // namespace ringfold
