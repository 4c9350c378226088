#include "tools/compress/gaps.hpp"

#include <algorithm>

#include "input/frame.hpp"

namespace ringfold {

Gaps::Gaps(ByteView unmapped, PixelType type) {
  const Bytes pixel = unmeasured_pixel(type);
  for (std::size_t i = 0; i < unmapped.size(); ++i) {
    if (unmapped[i] == 0) continue;
    if (i == 0 || unmapped[i - 1] == 0) runs_.push_back({i * pixel.size(), 0});
    runs_.back().size_bytes += pixel.size();
    if (marks_.size() < runs_.back().size_bytes)
      marks_.insert(marks_.end(), pixel.begin(), pixel.end());
  }
}

void Gaps::mark(ByteSpan pixels) const {
  std::uint8_t any_bits = 0;
  for (const Run& run : runs_) {
    for (const std::uint8_t byte : pixels.subspan(run.offset_bytes, run.size_bytes))
      any_bits |= byte;
  }
  if (any_bits != 0) return;
  for (const Run& run : runs_)
    std::copy_n(marks_.data(), run.size_bytes, &pixels[run.offset_bytes]);
}

}  // namespace ringfold
