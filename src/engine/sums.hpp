// What engines make of frames. The sums stay apart until the sink, so that results can be merged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/sum_kinds.hpp"
#include "input/frame.hpp"

namespace ringfold {

/// One frame's sums over its valid pixels, per bin, with c the weight of a pixel in that bin.
template <class Number>
struct BinSums {
  /// Σ c · (value − the pixel's dark)
  std::span<Number> signal;
  /// Σ c² · the pixel's variance. Unspecified without an error model.
  std::span<Number> variance;
  /// Σ c · the pixel's normalization. Exactly 0 in a bin without valid pixels.
  std::span<Number> normalization;
};

/// The sums of a batch. Those of a frame with a fault are unspecified.
struct Sums {
  std::size_t bins;
  /// [frame][kind][bin].
  std::span<const double> values;
  /// Per frame, the kSuspect bits.
  std::span<const std::uint32_t> suspects;

  [[nodiscard]] BinSums<const double> of(std::size_t frame) const {
    return slice(values, bins, frame);
  }

  template <class Number>
  static BinSums<Number> slice(std::span<Number> values, std::size_t bins, std::size_t frame) {
    const auto kind = [&](std::size_t k) {
      return values.subspan((frame * kSumKinds + k) * bins, bins);
    };
    return {kind(kSignal), kind(kVariance), kind(kNormalization)};
  }
};

/// Memory for the sums of a batch.
class SumsBuffer {
 public:
  void reset(std::size_t frames, std::size_t bins) {
    bins_ = bins;
    values_.assign(frames * kSumKinds * bins, 0.0);
    suspects_.assign(frames, 0);
  }

  BinSums<double> of(std::size_t frame) { return Sums::slice(std::span(values_), bins_, frame); }
  std::uint32_t& suspects_of(std::size_t frame) { return suspects_[frame]; }
  [[nodiscard]] Sums view() const { return {bins_, values_, suspects_}; }

 private:
  std::size_t bins_ = 0;
  std::vector<double> values_;
  std::vector<std::uint32_t> suspects_;
};

/// Where sums go. Workers call it at the same time, with batches in any order.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void accept(const Batch& batch, const Sums& sums) = 0;
};

}  // namespace ringfold
