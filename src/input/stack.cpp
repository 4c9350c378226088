#include "input/stack.hpp"

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "input/hdf5/hdf5_stack.hpp"

namespace ringfold {

std::unique_ptr<Stack> open_stack(const InputName& name, const StackOptions& options) {
  return open_hdf5_stack(name, options);
}

void check_frame_shape(Shape shape, const std::string& place) {
  if (shape.rows == 0 || shape.columns == 0)
    fail("{}: its frames are empty ({})", place, to_string(shape));
  if (shape.rows > limits::kFramePixels / shape.columns) {
    fail("{}: frames of {} are beyond the limit of {} pixels", place, to_string(shape),
         limits::kFramePixels);
  }
}

void merge_masks(std::vector<std::uint8_t>& mask, const std::vector<std::uint8_t>& more) {
  if (mask.empty()) mask.resize(more.size(), 0);
  for (std::size_t pixel = 0; pixel < more.size(); ++pixel) mask[pixel] |= more[pixel];
}

}  // namespace ringfold
