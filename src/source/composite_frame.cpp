#include "source/composite_frame.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "codec/damaged_data.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

template <class T, class Sum>
void add_values(const Ingredient& ingredient, const T* values, Sum* target,
                std::size_t target_columns) {
  const PixelRule<T> rule =
      make_pixel_rule<T>(ingredient.invalid_pixels.within(ingredient.frame.limits));
  const std::size_t columns = ingredient.shape.columns;

  for (std::size_t row = 0; row < ingredient.shape.rows; ++row) {
    const T* from = values + row * columns;
    Sum* to = target + (ingredient.first_row + row) * target_columns;
    // The tests have no branches, so that the compiler can use vectors.
    const auto within = [](T value, ValueRange<T> range) {
      return unsigned{value >= range.low} & unsigned{value <= range.high};
    };

    for (std::size_t column = 0; column < columns; ++column) {
      const T value = from[column];
      const unsigned valid =
          within(value, rule.allowed) & ~within(value, rule.dummy) & ~within(value, rule.markers);
      const float penalty = valid != 0 ? 0 : std::numeric_limits<float>::quiet_NaN();
      to[column] += static_cast<float>(value) + penalty;
    }
  }
}

template <class Sum>
void add_all(std::vector<Ingredient>& ingredients, std::span<Sum> sums, std::size_t columns) {
  thread_local Bytes pixels;
  std::ranges::fill(sums, 0);
  for (Ingredient& ingredient : ingredients) {
    Frame& frame = ingredient.frame;
    pixels.resize(ingredient.shape.pixels() * pixel_bytes(frame.type));
    if (!load_pixels(frame, pixels))
      fail<DamagedData>("in {}: {}", frame.place(), frame.fault()->reason);
    visit_pixel_type(frame.type, [&]<class T>(T) {
      add_values(ingredient, reinterpret_cast<const T*>(pixels.data()), sums.data(), columns);
    });
  }
}

}  // namespace

Frame compose(std::vector<Ingredient> ingredients, Shape shape, bool overlapping) {
  Frame composite;
  PixelLoader loader;
  for (Ingredient& ingredient : ingredients) {
    const Frame& frame = ingredient.frame;
    if (frame.fault() != nullptr) return std::move(ingredient.frame);
    composite.files.insert(composite.files.end(), frame.files.begin(), frame.files.end());
    if (const auto* own = std::get_if<PixelLoader>(&frame.content))
      loader.held_bytes += own->held_bytes;
  }
  composite.type = PixelType::float32;
  composite.limits.negatives = Negatives::signal;
  composite.source = ingredients.front().frame.source;
  composite.index_in_source = ingredients.front().frame.index_in_source;
  composite.row = ingredients.front().frame.row;
  loader.load = [parts = std::make_shared<std::vector<Ingredient>>(std::move(ingredients)), shape,
                 overlapping](ByteSpan bytes) {
    const std::span pixels(reinterpret_cast<float*>(bytes.data()), shape.pixels());
    if (!overlapping) return add_all(*parts, pixels, shape.columns);
    // Sums are rounded once, at the end.
    thread_local Buffer<double> sums;
    sums.resize(pixels.size());
    add_all(*parts, std::span(sums), shape.columns);
    std::ranges::transform(sums, pixels.begin(),
                           [](double sum) { return static_cast<float>(sum); });
  };
  composite.content = std::move(loader);
  return composite;
}

}  // namespace ringfold
