// The messages with which a detector would send a stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "geometry/sensor.hpp"
#include "input/stream_address.hpp"
#include "platform/buffer.hpp"
#include "platform/pixel_type.hpp"
#include "platform/shape.hpp"

namespace ringfold {

struct SimulatedSeries {
  std::uint64_t number;
  std::string unique_id;
  Shape shape;
  PixelType type;
  std::size_t frames;
  std::uint64_t frame_time_ns;
  /// This is empty if there is none.
  std::vector<std::uint32_t> mask;
  std::optional<Sensor> sensor;
};

/// Each element is one part. A string is filled and freed at the speed of memory in any build.
using EncodedMessage = std::vector<std::string>;

EncodedMessage encode_start(StreamProtocol protocol, const SimulatedSeries& series);
/// `chunk` is of bitshuffle-LZ4.
EncodedMessage encode_image(StreamProtocol protocol, const SimulatedSeries& series,
                            std::size_t frame, ByteView chunk);
EncodedMessage encode_end(StreamProtocol protocol, const SimulatedSeries& series);

}  // namespace ringfold
