#include "input/unwritten_frames.hpp"

#include <algorithm>
#include <cmath>

#include "input/image.hpp"
#include "platform/interruption.hpp"

namespace ringfold {
namespace {

/// `unmapped` pixels, if there are any, belong to no storage.
bool holds_only(const Image& image, double fill, const std::vector<std::uint8_t>& unmapped) {
  return visit_pixel_type(image.type, [&]<class T>(T) {
    const auto* values = reinterpret_cast<const T*>(image.pixels.data());
    for (std::size_t i = 0; i < image.shape.pixels(); ++i) {
      const auto value = static_cast<double>(values[i]);
      const bool is_fill = value == fill || (std::isnan(value) && std::isnan(fill));
      if (!is_fill && (unmapped.empty() || unmapped[i] == 0)) return false;
    }
    return true;
  });
}

}  // namespace

std::size_t count_written_frames(Stack& stack, std::size_t frames, bool growing) {
  const std::vector<std::uint8_t> unmapped = stack.unmapped_pixels();
  Image image{stack.info().shape, PixelType::uint8, {}};
  bool is_allocated_early = false;
  const auto seems_written = [&](std::size_t index) {
    check_interruption();
    Frame frame = stack.frame(index);
    if (frame.fault() != nullptr) return frame.status() != FrameStatus::missing;
    if (!frame.filling) return true;
    const Filling filling = *frame.filling;
    is_allocated_early |= filling.is_allocated_early;
    image.type = frame.type;
    image.pixels.resize(image.shape.pixels() * pixel_bytes(frame.type));
    return !load_pixels(frame, image.pixels) || !holds_only(image, filling.value, unmapped);
  };

  std::size_t end = frames;
  for (std::size_t low = 0; growing && low < end;) {
    const std::size_t middle = low + (end - low) / 2;
    if (seems_written(middle)) {
      low = middle + 1;
    } else {
      end = middle;
    }
  }
  while (end > 0 && !seems_written(end - 1)) --end;
  // Storage that appears only with a first write shows that a stack of darks was really written.
  return end == 0 && !is_allocated_early ? frames : end;
}

}  // namespace ringfold
