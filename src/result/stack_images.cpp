#include "result/stack_images.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "result/part_file.hpp"

namespace ringfold {
namespace {

using StoredSums = std::array<double, kStoredSumsPerPixel>;

}  // namespace

void write_stack_images(const File& file, const StackArrays& arrays,
                        std::span<const PixelSums> sums) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const auto write = [&](std::uint64_t offset, auto value_of) {
    Buffer<decltype(value_of(sums.front()))> image(sums.size());
    std::ranges::transform(sums, image.begin(), value_of);
    file.write(offset, view_bytes(image));
  };
  write(arrays.sum, [](const PixelSums& pixel) { return pixel.sum.high; });
  write(arrays.largest,
        [](const PixelSums& pixel) { return pixel.count > 0 ? pixel.largest : kNan; });
  write(arrays.variance,
        [](const PixelSums& pixel) { return pixel.count > 0 ? pixel.variance() : kNan; });
  write(arrays.count,
        [](const PixelSums& pixel) { return static_cast<std::uint32_t>(pixel.count); });
  if (!arrays.exact_sums) return;
  write(*arrays.exact_sums, [](const PixelSums& pixel) {
    return StoredSums{pixel.sum.high,    pixel.sum.low, pixel.squares.high,
                      pixel.squares.low, pixel.largest, static_cast<double>(pixel.count)};
  });
}

std::vector<PixelSums> read_exact_sums(const File& file, std::uint64_t offset, std::size_t pixels) {
  Buffer<StoredSums> stored(pixels);
  file.read(offset, {reinterpret_cast<std::uint8_t*>(stored.data()), pixels * sizeof(StoredSums)});
  std::vector<PixelSums> sums(pixels);
  std::ranges::transform(stored, sums.begin(), [&](const StoredSums& own) {
    const auto [high, low, squares_high, squares_low, largest, count] = own;
    if (!(count >= 0 && count <= std::numeric_limits<std::uint32_t>::max()))
      fail("{}: its sums of the stack are unfinished, or have been altered", file.path());
    return PixelSums{
        {high, low}, {squares_high, squares_low}, largest, static_cast<std::uint64_t>(count)};
  });
  return sums;
}

}  // namespace ringfold
