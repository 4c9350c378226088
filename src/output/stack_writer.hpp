// Writes frames that are already bitshuffle-LZ4 chunks to /entry/data/data, as detectors do.
#pragma once

#include <cstddef>
#include <string>

#include "base/buffer.hpp"
#include "base/pixel_type.hpp"
#include "base/shape.hpp"
#include "hdf5/writing.hpp"

namespace ringfold {

class StackWriter {
 public:
  StackWriter(const std::string& path, std::size_t frames, Shape shape, PixelType type);

  void write_chunk(std::size_t frame, ByteView chunk);
  void copy_chunk(std::size_t from_frame, std::size_t to_frame);
  void close();

 private:
  hdf5::Node file_;
  hdf5::Handle dataset_;
  Bytes copied_;
};

}  // namespace ringfold
