// Turns sums into intensities and writes them to their rows, from any thread.
#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "base/file.hpp"
#include "engine/sums.hpp"
#include "output/nxazint.hpp"

namespace ringfold {

std::vector<FrameStatus> read_frame_status(const File& file, const RowLayout& layout);

class RowWriter final : public Sink {
 public:
  /// `empty` is what a bin without valid pixels gets.
  RowWriter(const File& file, const RowLayout& layout, float empty);

  void accept(const Batch& batch, const Sums& sums) override;

  /// Makes the rows written so far durable, and only then records their status: a row marked as
  /// done survives a power cut. One thread at a time may call this.
  void checkpoint();

 private:
  const File& file_;
  RowLayout layout_;
  float empty_;

  /// As in the file.
  std::vector<FrameStatus> recorded_;
  std::mutex mutex_;
  std::vector<std::pair<std::size_t, FrameStatus>> unrecorded_;
};

}  // namespace ringfold
