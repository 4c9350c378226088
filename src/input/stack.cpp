#include "input/stack.hpp"

#include <algorithm>
#include <functional>

#include "hdf5/writer_marks.hpp"
#include "input/hdf5/hdf5_stack.hpp"
#include "input/images/image_stack.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {

bool is_hdf5(const File& file) { return hdf5::find_superblock(file).has_value(); }

std::unique_ptr<Stack> open_stack(const InputName& name, const StackOptions& options) {
  if (name.open) return name.open(options);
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
