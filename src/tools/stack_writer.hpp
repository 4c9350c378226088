// Writes frames that are already bitshuffle-LZ4 chunks to /entry/data/data, as detectors do.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "geometry/sensor.hpp"
#include "hdf5/writing.hpp"
#include "input/counters/counter.hpp"
#include "input/value_limits.hpp"
#include "platform/buffer.hpp"
#include "platform/pixel_type.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// A frame that is never written has no chunk, and reads as unmeasured pixels.
class StackWriter {
 public:
  using Record = std::vector<std::pair<const char*, hdf5::Value>>;

  /// Frames run over the axes of `scan_shape`, the last one fastest.
  StackWriter(const std::string& path, std::vector<std::size_t> scan_shape, Shape shape,
              PixelType type);

  void write_chunk(std::size_t frame, ByteView chunk);
  void copy_chunk(std::size_t from_frame, std::size_t to_frame);

  /// The mask may be empty, and non-zero excludes a pixel.
  void write_detector(ByteView mask, const ValueLimits& limits);
  /// This follows `write_detector`.
  void write_sensor(const Sensor& sensor);
  void write_counters(const std::vector<Counter>& counters);
  /// `status` has a FrameStatus for each frame.
  void write_frame_status(ByteView status);
  /// Writes the record as an NXprocess group of the entry.
  void write_process(const char* name, const Record& record);

  void close();

 private:
  [[nodiscard]] std::vector<hsize_t> origin_of(std::size_t frame) const;

  std::vector<std::size_t> scan_shape_;
  Shape shape_;
  hdf5::Node file_;
  hdf5::Handle dataset_;
  Bytes copied_;
};

}  // namespace ringfold
