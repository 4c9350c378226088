// Tells negative values that mark bad pixels from those that are signal.
//
// Signal passes through zero with many values, and moves from frame to frame. Markers have a few
// values, and fill whole lines or stay where they are.
#pragma once

#include <cstdint>
#include <span>

#include "engine/pixel_rule.hpp"
#include "input/image.hpp"

namespace ringfold {

enum class NegativeVerdict : std::uint8_t {
  /// The frames hold none that matters.
  none,
  markers,
  signal,
  /// They are signal, apart from some that stand out as markers.
  both,
  /// They could be either.
  open,
};

/// The pixels of a geometry that count, whatever their sign.
struct CountedPixels {
  InvalidPixels invalid;
  /// Non-zero excludes a pixel.
  std::span<const std::uint8_t> masked;
};

struct NegativeFindings {
  NegativeVerdict verdict = NegativeVerdict::none;
  bool in_every_frame = false;
};

NegativeFindings examine_negatives(std::span<const ImageView> frames, const CountedPixels& counted);

/// What a sample shows of all its scan's frames. It stays `watched` where each must be looked at.
Negatives negatives_of_scan(const NegativeFindings& findings, bool sample_is_whole);

/// Examines one frame, and makes its markers `unmeasured`. If the verdict is open, they are all
/// taken for markers.
NegativeVerdict mark_negative_markers(Shape shape, PixelType type, ByteSpan pixels,
                                      const CountedPixels& counted);

/// The refusal of an open verdict, which follows the name of the frames.
inline constexpr const char* kOpenNegatives =
    "its negative values could be signal, as after a subtraction, or mark bad pixels; say which "
    "with --negatives signal or --negatives markers";

}  // namespace ringfold
