// A few frames that stand for a whole scan, before its plan is made.
#pragma once

#include <cstddef>
#include <vector>

#include "input/frame_set.hpp"
#include "input/image.hpp"

namespace ringfold {

struct FrameSample {
  std::vector<ImageView> frames;
  /// Those of the input that the first frame is from.
  ValueLimits limits;
  /// Whether no frame was left out.
  bool is_whole = false;
  /// It holds the pixels that had to be read or copied.
  std::vector<Bytes> storage;
};

/// Evenly spread, from the first frame to the last. Small frames are cheap, so more are taken.
/// Frames that may hold negative values are at least two, since those may move or stay put.
std::vector<std::size_t> sample_indices(std::size_t frames, Shape shape, PixelType type);

/// It depends on all of the inputs and not on a job's selection, so every shard gets the same one.
/// Unsigned frames are read only if they are `wanted`. It is empty if no frame can be read.
FrameSample sample_frames(FrameSet& frames, bool wanted);

}  // namespace ringfold
