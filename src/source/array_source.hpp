// The Source of frames that lie in an array of the caller's, on the host or on a GPU.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "screening/frame_sample.hpp"
#include "screening/negatives.hpp"
#include "source/source.hpp"

namespace ringfold {

/// Copies bytes from a GPU. It is null for frames on the host.
using FetchBytes = std::function<void(const void* source, ByteSpan target)>;

FrameSample sample_array(const FrameArray& frames, const FetchBytes& fetch);

/// The sources of one plan share this, from call to call and from thread to thread.
struct ArrayPixels {
  InvalidPixels invalid;
  std::vector<std::uint8_t> masked;
  /// The latest array had markers, so the next is best examined before it is integrated.
  mutable std::atomic<bool> expects_markers = false;

  /// Tells whether the meaning of negative values has to be found for frames of this type.
  [[nodiscard]] bool watches(PixelType type) const;
};

/// Most arrays take one batch. Rows that stay pending had negative values, and come again once it
/// is known what those mean. It refuses values that could be either signal or markers.
class ArraySource final : public Source {
 public:
  /// The last two arguments outlive it.
  ArraySource(ArrayRows whole, const ArrayPixels& pixels, const FetchBytes& fetch)
      : whole_(std::move(whole)), pixels_(pixels), fetch_(fetch) {}

  /// The demand's status must show the outcome of the batch before.
  Step next(const Demand& demand) override;

 private:
  enum class Stage : std::uint8_t { first, sample, single_frames, end };

  [[nodiscard]] Batch whole_batch(Negatives meaning) const;
  std::optional<Batch> decide_by_sample(bool has_run);
  std::optional<Batch> decide_for_frame(std::size_t index);

  ArrayRows whole_;
  const ArrayPixels& pixels_;
  const FetchBytes& fetch_;
  Stage stage_ = Stage::first;
  bool has_seen_markers_ = false;
  std::size_t next_row_ = 0;
  /// The latest batch may point into this copy of a frame.
  Bytes marked_;
};

}  // namespace ringfold
