// The messages of a DECTRIS stream, in one form for both of its versions.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "geometry/sensor.hpp"
#include "input/stream_address.hpp"
#include "stream/payload.hpp"

namespace ringfold {

/// Each threshold of a detector may be one.
inline constexpr std::size_t kMostChannels = 16;

struct SeriesName {
  std::uint64_t number = 0;
  /// This is empty in version 1, whose numbers recur after the detector has been restarted.
  std::string unique_id{};

  bool operator==(const SeriesName&) const = default;
};

/// It is non-zero for the bad pixels.
using SharedMask = std::shared_ptr<const std::vector<std::uint8_t>>;

/// Holds what a start says. Any of it may be absent.
struct SeriesHeader {
  std::optional<std::size_t> planned_frames{};
  std::optional<Shape> shape{};
  std::vector<std::string> channels{};
  /// There is one for each channel, or none.
  std::vector<SharedMask> masks{};
  /// If there was a mask that cannot be used, this says why.
  std::string mask_fault{};
  std::optional<double> saturation{};
  std::optional<Sensor> sensor{};
  double frame_seconds = 0;
  /// These are kept as provenance, under their names in NXdetector.
  std::vector<std::pair<std::string, std::string>> texts{};
};

struct StartMessage {
  SeriesName series;
  SeriesHeader header;
};

inline constexpr std::array kTimeNames{"start_time", "stop_time", "real_time"};
/// These are in seconds, and in the order of their names.
using FrameTimes = std::array<double, kTimeNames.size()>;
inline constexpr FrameTimes kNoTimes{std::numeric_limits<double>::quiet_NaN(),
                                     std::numeric_limits<double>::quiet_NaN(),
                                     std::numeric_limits<double>::quiet_NaN()};

struct ChannelImage {
  /// The name is empty in version 1.
  std::string channel;
  Payload payload;
};

struct ImageMessage {
  SeriesName series;
  std::size_t frame = 0;
  FrameTimes times = kNoTimes;
  std::vector<ChannelImage> images{};
  /// If the pixels cannot be had, this says why.
  std::string damage{};
  /// A payload points into these if it came in pieces, and otherwise into the message's parts.
  std::shared_ptr<const std::deque<Bytes>> joined{};
};

struct EndMessage {
  SeriesName series;
};

/// The first stands for a kind of message that is of no concern here.
using Message = std::variant<std::monostate, StartMessage, ImageMessage, EndMessage>;

/// A detector sends each message by itself, but Diamond's simulator joins those that are waiting.
std::vector<std::span<const ByteView>> split_v1_messages(std::span<const ByteView> parts);
std::vector<std::span<const ByteView>> split_v2_messages(std::span<const ByteView> parts);

/// These throw DamagedData, unless it is an image of which the series and the frame are known.
Message parse_v1_message(std::span<const ByteView> parts);
Message parse_v2_message(std::span<const ByteView> parts);

}  // namespace ringfold
