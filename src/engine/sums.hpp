// What engines make of frames. The sums stay apart until the sink, so that results can be merged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/reduction.hpp"
#include "input/frame.hpp"

namespace ringfold {

/// One frame's sums over the pixels that count, per bin, with c the weight of a pixel in that bin.
/// They are added up in float64 and rounded once, since a cake's are as large as the frame's chunk.
template <class Number>
struct BinSums {
  /// [kind][bin]
  std::span<Number> values;
  std::size_t bins = 0;

  /// Empty if the pattern's Statistic leaves it out.
  [[nodiscard]] std::span<Number> kind(std::size_t number) const {
    return number * bins < values.size() ? values.subspan(number * bins, bins)
                                         : std::span<Number>();
  }
  /// Σ c · (value − the pixel's dark)
  [[nodiscard]] std::span<Number> signal() const { return kind(kSignal); }
  /// Σ c · the pixel's normalization. Exactly 0 in a bin without pixels.
  [[nodiscard]] std::span<Number> normalization() const { return kind(kNormalization); }
  /// The variance of the signal. Empty or 0 without an error model.
  [[nodiscard]] std::span<Number> variance() const { return kind(kVariance); }
};

/// The sums of a batch. Those of a frame with a fault are unspecified.
struct Sums {
  const Reduction& reduction;
  /// [frame][pattern][kind][bin].
  std::span<const float> values;
  /// Per frame, the kSuspect bits.
  std::span<const std::uint32_t> suspects;

  [[nodiscard]] BinSums<const float> of(std::size_t frame, std::size_t pattern) const {
    return slice(reduction, values, frame, pattern);
  }

  template <class Number>
  static BinSums<Number> slice(const Reduction& reduction, std::span<Number> values,
                               std::size_t frame, std::size_t pattern) {
    return {values.subspan(frame * reduction.sums_per_frame() + reduction.first_sum(pattern),
                           reduction.patterns[pattern].sum_count()),
            reduction.patterns[pattern].plan->bins};
  }
};

/// Memory for the sums of a batch.
class SumsBuffer {
 public:
  explicit SumsBuffer(const Reduction& reduction) : reduction_(reduction) {}

  /// Leaves the sums unwritten.
  void reset(std::size_t frames) {
    values_.resize(frames * reduction_.sums_per_frame());
    suspects_.assign(frames, 0);
  }

  BinSums<float> of(std::size_t frame, std::size_t pattern) {
    return Sums::slice(reduction_, std::span(values_), frame, pattern);
  }
  std::uint32_t& suspects_of(std::size_t frame) { return suspects_[frame]; }
  [[nodiscard]] Sums view() const { return {reduction_, values_, suspects_}; }

 private:
  const Reduction& reduction_;
  Buffer<float> values_;
  std::vector<std::uint32_t> suspects_;
};

/// Where sums go. Workers call it at the same time, with batches in any order.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void accept(const Batch& batch, const Sums& sums) = 0;
};

}  // namespace ringfold
