// What the input hands to the engines: for each frame, how to get at it without HDF5.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "input/frame_array.hpp"
#include "input/pixel_stream.hpp"
#include "input/value_limits.hpp"
#include "platform/buffer.hpp"
#include "platform/file.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold {

/// The numbers are those of `frame_status` in a result.
enum class FrameStatus : std::uint8_t { pending = 0, done = 1, missing = 2, damaged = 3 };

/// Why a frame has no pixels.
struct Fault {
  FrameStatus status;
  std::string reason;
};

struct StoredBytes {
  std::shared_ptr<const File> file;
  std::uint64_t offset = 0;
  std::size_t size = 0;

  bool operator==(const StoredBytes&) const = default;

  /// Reads the part that starts at `start`. Throws DamagedData.
  void read(std::size_t start, ByteSpan bytes) const;
  [[nodiscard]] bool read_if_cached(std::size_t start, ByteSpan bytes) const {
    return file->read_if_cached(offset + start, bytes);
  }
};

/// A whole frame as one little-endian bitshuffle-LZ4 chunk, which engines decode themselves.
/// Its pixels have at most four bytes.
struct BitshuffleChunk {
  StoredBytes stored;
};

struct Composition;

/// Any other frame: writes its pixels, from any thread. Throws DamagedData.
struct PixelLoader {
  std::function<void(ByteSpan pixels)> load;
  /// What it keeps in memory until it is dropped.
  std::size_t held_bytes = 0;
  /// This is set where the same pixels can also be read piece by piece.
  OpenPixels open{};
  /// This is set for a row of several frames, which an engine may put together itself.
  std::shared_ptr<const Composition> composition{};
  /// This is set where `load` ends by undoing a shuffle of bytes. It stops before that.
  std::function<void(ByteSpan planes)> load_shuffled{};
};

/// What a frame holds if it was never written, in storage that cannot tell whether it was.
struct Filling {
  double value = 0;
  /// Whether the storage would be there even if no frame at all had been written.
  bool is_allocated_early = false;
};

/// These say what a row's pattern is corrected for: I = (S/(M·T·g) - k·B)/d.
struct RowFactors {
  double monitor = 1;
  double transmission = 1;
  double thickness_mm = 10;
  double background_scale = 1;

  bool operator==(const RowFactors&) const = default;

  [[nodiscard]] double thickness_cm() const { return thickness_mm / 10; }
  /// Returns M·T·d.
  [[nodiscard]] double exposure() const { return monitor * transmission * thickness_cm(); }
  /// Returns k/d.
  [[nodiscard]] double background_share() const { return background_scale / thickness_cm(); }
};

struct Frame {
  std::variant<Fault, BitshuffleChunk, PixelLoader> content;
  PixelType type = PixelType::uint8;
  /// The files that it keeps open, for counting them.
  std::vector<const File*> files;
  /// The file and dataset that it comes from, and its number there.
  std::shared_ptr<const std::string> source;
  std::size_t index_in_source = 0;
  /// Its row in the result.
  std::size_t row = 0;
  ValueLimits limits{};
  std::optional<Filling> filling{};
  RowFactors factors{};

  [[nodiscard]] const Fault* fault() const { return std::get_if<Fault>(&content); }
  /// Once an engine has dealt with it.
  [[nodiscard]] FrameStatus status() const {
    return fault() != nullptr ? fault()->status : FrameStatus::done;
  }
  void mark_damaged(std::string reason) {
    content = Fault{FrameStatus::damaged, std::move(reason)};
  }

  /// "scan.h5::/entry/data/data, frame 412".
  [[nodiscard]] std::string place() const;
};

/// Consecutive rows whose frames lie in an array of the caller's.
struct ArrayRows {
  FrameArray frames;
  std::optional<FrameArray> variances;
  std::size_t first_row = 0;
};

/// Frames whose pixels, where they have any, are of one type and have the same limits.
struct Batch {
  PixelType type = PixelType::uint8;
  std::vector<Frame> frames;
  ValueLimits limits{};
  /// Makes a frame in which the engine met negative values into one that settles what they are.
  /// It is set only while those are watched.
  std::function<Frame(Frame)> settle_negatives{};
  /// This takes the place of `frames` in a batch for an ArrayEngine.
  std::optional<ArrayRows> array{};
};

/// Decodes a frame on the host, once. If that fails the frame gets a fault, and false is returned.
bool load_pixels(Frame& frame, ByteSpan pixels);

/// Loads a frame that has no stream into `room`, and gives it one that reads from there.
bool hold_pixels(Frame& frame, ByteSpan room);

/// Returns an empty function if the frame can only be loaded whole, or has a fault.
OpenPixels stream_of(const Frame& frame);
/// Loads the frame whole if it has no stream, and leaves it as it is. Throws DamagedData.
std::unique_ptr<PixelStream> open_pixels(const Frame& frame, std::size_t frame_bytes,
                                         StageClock& clock);

/// A value that is a measurement on no detector: NaN, or the integer that is farthest from zero.
template <class T>
constexpr T unmeasured() {
  using Limits = std::numeric_limits<T>;
  if (Limits::has_quiet_NaN) return Limits::quiet_NaN();
  return Limits::is_signed ? Limits::lowest() : Limits::max();
}

/// Returns the bytes of that value.
Bytes unmeasured_pixel(PixelType type);

/// The same frame, decoded on the host and then changed by `edit`, which may throw DamagedData.
Frame edited(Frame frame, std::function<void(PixelType type, ByteSpan pixels)> edit);

}  // namespace ringfold
