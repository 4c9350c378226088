#include "input/stack.hpp"

#include <algorithm>
#include <functional>

#include "input/hdf5/hdf5_stack.hpp"
#include "input/image.hpp"
#include "input/images/image_stack.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {

// A user block of 512 bytes, or twice that any number of times, may come first.
bool is_hdf5(const File& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  const std::uint64_t size = file.size_bytes();
  for (std::uint64_t offset = 0; offset < size; offset = std::max<std::uint64_t>(512, 2 * offset)) {
    if (file.read_text(offset, kSignature.size()) == kSignature) return true;
  }
  return false;
}

std::unique_ptr<Stack> open_stack(const InputName& name, const StackOptions& options) {
  if (name.image) return stack_of_image(name.path, name.image);
  const auto file = std::make_shared<const File>(File::open_input(name.path));
  if (is_hdf5(*file)) return open_hdf5_stack(name, options);
  if (name.dataset) fail("{}: is not an HDF5 file, so it has no {}", name.path, *name.dataset);
  if (options.channel) fail("{}: has no channel axis for --channel to choose from", name.path);
  return open_image_stack(file, options);
}

void check_frame_shape(Shape shape, const std::string& place) {
  if (shape.rows == 0 || shape.columns == 0)
    fail("{}: its frames are empty ({})", place, to_string(shape));
  if (shape.rows > limits::kFramePixels / shape.columns) {
    fail("{}: frames of {} are beyond the limit of {} pixels", place, to_string(shape),
         limits::kFramePixels);
  }
}

std::size_t count_frames(const std::vector<std::size_t>& scan_shape, const std::string& place) {
  std::size_t frames = 1;
  for (const std::size_t length : scan_shape) {
    if (frames > 0 && length > limits::kFrames / frames)
      fail("{}: claims more than the limit of {} frames", place, limits::kFrames);
    frames *= length;
  }
  return frames;
}

void merge_masks(std::vector<std::uint8_t>& mask, const std::vector<std::uint8_t>& more) {
  if (mask.empty()) {
    mask = more;
  } else {
    std::ranges::transform(more, mask, mask.begin(), std::bit_or<>());
  }
}

}  // namespace ringfold
