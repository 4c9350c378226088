#include "engine/composition.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/cpu/addends.hpp"

namespace ringfold {
namespace {

/// So many frames are read side by side. More would push each other's windows out of the cache.
constexpr std::size_t kMostOpenIngredients = 16;
/// The sums of so many pixels stay in the first-level cache.
constexpr std::size_t kComposedPixels = 2048;

const cpu::Kernels& best_kernels() {
  static const cpu::Kernels& kernels = cpu::choose_kernels("auto");
  return kernels;
}

bool has_stream(const Ingredient& ingredient) { return stream_of(ingredient.frame) != nullptr; }

/// Counts the ingredients at the front that go to the same rows, and can be read side by side.
std::size_t count_side_by_side(std::span<const Ingredient> rest) {
  const auto fits = [&](const Ingredient& ingredient) {
    return ingredient.first_row == rest.front().first_row && has_stream(ingredient);
  };
  const auto most = rest.first(std::min(rest.size(), kMostOpenIngredients));
  return std::max<std::size_t>(
      static_cast<std::size_t>(std::ranges::find_if_not(most, fits) - most.begin()), 1);
}

/// Opens those and removes them from `rest`.
std::unique_ptr<cpu::Addend> open_next(std::span<const Ingredient>& rest, StageClock& clock) {
  const std::span next = rest.first(count_side_by_side(rest));
  rest = rest.subspan(next.size());
  return cpu::open_addend(next, best_kernels(), clock);
}

/// This serves where all that go to the same rows can be read side by side.
class CompositeStream final : public PixelStream {
 public:
  CompositeStream(std::shared_ptr<const Composition> composition, StageClock& clock)
      : composition_(std::move(composition)),
        rest_(composition_->ingredients),
        columns_(composition_->shape.columns),
        clock_(clock) {}

 private:
  ByteView next_piece() override {
    if (done_pixels_ == own_.rows * columns_) {
      own_ = rest_.front().shape;
      done_pixels_ = 0;
      opened_.reset();
      opened_ = open_next(rest_, clock_);
    }
    // Pieces end where the reader's strips do, so that it need not join them.
    std::size_t count = kComposedPixels - handed_pixels_ % kComposedPixels;
    const std::size_t column = done_pixels_ % columns_;
    const bool is_padding = column >= own_.columns;
    if (own_.columns < columns_)
      count = std::min(count, (is_padding ? columns_ : own_.columns) - column);
    count = std::min(count, own_.rows * columns_ - done_pixels_);
    done_pixels_ += count;
    handed_pixels_ += count;

    const std::span sums(sums_.data(), count);
    if (!is_padding) opened_->add_to(sums);
    values_.resize(count);
    best_kernels().round_sums(sums, values_.data());
    return view_bytes(values_);
  }

  std::shared_ptr<const Composition> composition_;
  std::span<const Ingredient> rest_;
  std::size_t columns_;
  StageClock& clock_;
  std::unique_ptr<cpu::Addend> opened_;
  /// These two concern the ingredients that are open, and the second includes their padding.
  Shape own_;
  std::size_t done_pixels_ = 0;
  std::size_t handed_pixels_ = 0;
  Buffer<double> sums_ = Buffer<double>(kComposedPixels, 0);
  Buffer<float> values_;
};

void add_in_turns(std::span<const Ingredient> rest, Shape shape, float* values) {
  thread_local Buffer<double> sums;
  sums.assign(shape.pixels(), 0);
  StageClock unheeded;
  while (!rest.empty()) {
    const Ingredient& first = rest.front();
    const std::unique_ptr<cpu::Addend> opened = open_next(rest, unheeded);
    for (std::size_t row = first.first_row; row < first.first_row + first.shape.rows; ++row) {
      for (std::size_t column = 0; column < first.shape.columns; column += kComposedPixels) {
        const std::span own(&sums[row * shape.columns + column],
                            std::min(kComposedPixels, first.shape.columns - column));
        opened->add_to(own);
      }
    }
  }
  best_kernels().round_sums(sums, values);
}

/// Whether one turn suffices for the ingredients of each stretch of rows.
bool takes_single_turns(std::span<const Ingredient> rest) {
  while (!rest.empty()) {
    const std::size_t first_row = rest.front().first_row;
    rest = rest.subspan(count_side_by_side(rest));
    if (!rest.empty() && rest.front().first_row == first_row) return false;
  }
  return true;
}

}  // namespace

Frame compose(std::vector<Ingredient> ingredients, Shape shape) {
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
  std::ranges::stable_sort(ingredients, {}, &Ingredient::first_row);
  const auto shared =
      std::make_shared<const Composition>(Composition{shape, std::move(ingredients)});
  loader.composition = shared;
  if (takes_single_turns(shared->ingredients)) {
    const OpenPixels open = [shared](std::size_t /*frame_bytes*/, StageClock& clock) {
      return std::make_unique<CompositeStream>(shared, clock);
    };
    loader.load = [open](ByteSpan pixels) { load_from_stream(open, pixels); };
    // An engine opens many streams at once, so none of them may hold a whole frame.
    if (std::ranges::all_of(shared->ingredients, has_stream)) loader.open = open;
  } else {
    loader.load = [shared](ByteSpan pixels) {
      add_in_turns(shared->ingredients, shared->shape, reinterpret_cast<float*>(pixels.data()));
    };
  }
  composite.content = std::move(loader);
  return composite;
}

}  // namespace ringfold
