#include "screening/frame_sample.hpp"

#include <algorithm>

#include "platform/interruption.hpp"

namespace ringfold {
namespace {

/// Decoding so many takes a few milliseconds.
constexpr std::size_t kSamplePixels = std::size_t{1} << 21;
constexpr std::size_t kMostSampleFrames = 32;
/// Where frames are lost, so many are tried in their place.
constexpr std::size_t kMostTries = 16;

}  // namespace

std::vector<std::size_t> sample_indices(std::size_t frames, Shape shape, PixelType type) {
  const std::size_t count =
      std::min(frames, std::clamp<std::size_t>(kSamplePixels / shape.pixels(),
                                               has_sign(type) ? 2 : 1, kMostSampleFrames));
  // The first frame of a scan is often taken before the shutter has opened.
  if (count == 1) return {frames / 2};
  std::vector<std::size_t> indices(count);
  for (std::size_t i = 0; i < count; ++i) indices[i] = i * (frames - 1) / (count - 1);
  return indices;
}

FrameSample sample_frames(FrameSet& frames, bool wanted) {
  FrameSample sample;
  std::size_t first = 0;
  FrameSurvey survey;
  for (; first < frames.size(); ++first) {
    check_interruption();
    survey = frames.survey(first);
    // Frames that are yet to come may be millions.
    if (!survey.fault || (frames.growing() && first == kMostTries)) break;
  }
  if (first == frames.size() || survey.fault || !(wanted || has_sign(survey.type))) return sample;

  const auto take = [&](std::size_t index) {
    Frame frame = frames.frame(index);
    if (frame.fault() != nullptr) return false;
    Bytes pixels(frames.shape().pixels() * pixel_bytes(frame.type));
    if (!load_pixels(frame, pixels)) return false;
    if (sample.frames.empty()) sample.limits = frame.limits;
    sample.frames.push_back({frames.shape(), frame.type, pixels.data()});
    sample.storage.push_back(std::move(pixels));
    return true;
  };
  std::size_t next = first;
  for (const std::size_t offset :
       sample_indices(frames.size() - first, frames.shape(), survey.type)) {
    // Halving the way back finds the frames of a scan that was aborted early.
    std::size_t index = first + offset;
    for (std::size_t tries = 1; !take(index) && index > next && tries < kMostTries; ++tries)
      index = next + (index - next) / 2;
    next = first + offset + 1;
  }
  if (sample.frames.empty()) take(first);
  sample.is_whole = !frames.growing() && sample.frames.size() == frames.size();
  return sample;
}

}  // namespace ringfold
