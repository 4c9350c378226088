// The pixels of a virtual dataset that no source maps. The reader gives zeros there, which in a
// file of their own would look like counts.
#pragma once

#include <cstddef>
#include <vector>

#include "platform/buffer.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold {

class Gaps {
 public:
  /// `unmapped` is non-zero for each pixel of a gap.
  Gaps(ByteView unmapped, PixelType type);

  /// Marks them as unmeasured. They are the gaps of the input's first frame, so a frame that has
  /// values in them stays as it is.
  void mark(ByteSpan pixels) const;

 private:
  struct Run {
    std::size_t offset_bytes;
    std::size_t size_bytes;
  };

  std::vector<Run> runs_;
  /// These are enough unmeasured pixels for the longest run.
  Bytes marks_;
};

}  // namespace ringfold
