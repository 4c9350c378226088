// The HDF5 file in which a series is saved as it came. It is valid at every moment.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hdf5/growing_dataset.hpp"
#include "stream/message.hpp"
#include "stream/payload_file.hpp"

namespace ringfold {

inline constexpr const char* kRawFrames = "/entry/data/data";

/// A series' first image decides this.
struct FrameFormat {
  Shape shape;
  PixelType type = PixelType::uint8;
  Packing packing = Packing::plain;
  std::vector<std::string> channels;
  bool has_channel_axis = false;

  [[nodiscard]] Filters filters() const { return Payload{shape, type, packing, {}}.filters(); }
};

/// Holds what a raw file says of its series.
struct RawRecord {
  /// This is 0 if it was not known.
  std::size_t planned_frames;
  std::size_t frames;
};

/// Returns nothing for any other file.
std::optional<RawRecord> read_raw_record(const std::string& path);

class RawFile {
 public:
  /// Never replaces a file. It takes a turn in the HDF5 library, which the rest does not need.
  RawFile(const std::string& path, const StartMessage& start, const FrameFormat& format);

  [[nodiscard]] const std::shared_ptr<const File>& file() const { return payloads_->file(); }

  /// Any thread may call this. Returns the chunk's offset, and throws if there is no room.
  std::uint64_t save(std::size_t frame, std::size_t channel, const PayloadChunk& chunk);

  // One thread may call these two.

  void note_times(std::size_t frame, const FrameTimes& times);
  /// Shows readers what has been saved, in a dataset of at least so many frames. If that throws, a
  /// later call may still succeed.
  void commit(std::size_t least_frames);

 private:
  static constexpr std::size_t kPageTimes = hdf5::kPageBytes / sizeof(double);

  struct SavedChunk {
    std::size_t number;
    hdf5::StoredChunk stored;
  };

  struct TimesPage {
    std::uint64_t offset = 0;
    std::vector<double> values = std::vector(kPageTimes, kNoTimes.front());
  };

  void add_spare_page();
  std::uint64_t take_page();
  void write_times();

  std::size_t channels_;
  bool has_filter_;
  std::unique_ptr<PayloadFile> payloads_;
  hdf5::FileHead head_{};
  /// The frames come first, and then the times.
  std::vector<hdf5::GrowingDataset> datasets_;
  std::size_t frames_ = 0;
  std::uint64_t end_of_file_ = 0;
  /// With these, the frames that have filled a disk can still be listed.
  std::vector<std::uint64_t> spare_pages_;
  std::vector<std::array<TimesPage, kTimeNames.size()>> times_;
  std::set<std::size_t> changed_times_;

  std::mutex mutex_;
  std::vector<SavedChunk> unlisted_;
};

}  // namespace ringfold
