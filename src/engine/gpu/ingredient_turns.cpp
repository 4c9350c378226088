#include "engine/gpu/ingredient_turns.hpp"

#include <algorithm>
#include <span>

#include "engine/composition.hpp"

namespace ringfold::gpu {
namespace {

struct Use {
  const Ingredient* ingredient;
  std::size_t composite;
  std::size_t composite_columns;

  [[nodiscard]] bool shares_sum_with(const Use& other) const {
    return composite == other.composite && ingredient->first_row == other.ingredient->first_row;
  }
};

/// Frames of one geometry come together, since they are alike.
std::vector<Use> list_uses(const Batch& composites) {
  std::vector<Use> uses;
  for (std::size_t i = 0; i < composites.frames.size(); ++i) {
    if (composites.frames[i].fault() != nullptr) continue;
    const auto* loader = std::get_if<PixelLoader>(&composites.frames[i].content);
    if (loader == nullptr || !loader->composition) return {};
    for (const Ingredient& ingredient : loader->composition->ingredients) {
      if (!std::holds_alternative<BitshuffleChunk>(ingredient.frame.content)) return {};
      uses.push_back({&ingredient, i, loader->composition->shape.columns});
    }
  }
  std::ranges::stable_sort(uses, {}, [](const Use& use) { return use.ingredient->first_row; });
  return uses;
}

}  // namespace

std::vector<IngredientTurn> plan_turns(const Batch& composites, std::size_t most_frames) {
  const std::vector<Use> uses = list_uses(composites);
  std::vector<IngredientTurn> turns;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const auto& [frame, shape, first_row, invalid_pixels] = *uses[i].ingredient;
    if (turns.empty() || turns.back().batch.frames.size() == most_frames ||
        turns.back().batch.type != frame.type || turns.back().ingredients.shape != shape)
      turns.push_back({{frame.type, {}}, {shape, uses[i].composite_columns, {}}});
    std::vector<Frame>& frames = turns.back().batch.frames;
    std::vector<Addition>& additions = turns.back().ingredients.additions;
    const bool is_continued = i > 0 && uses[i].shares_sum_with(uses[i - 1]);
    if (!is_continued || frames.empty() || frames.back().limits != frame.limits) {
      additions.push_back({frames.size(), 0, invalid_pixels.within(frame.limits), uses[i].composite,
                           first_row, is_continued, false});
    }
    frames.push_back(frame);
    ++additions.back().frames;
    additions.back().goes_on = i + 1 < uses.size() && uses[i].shares_sum_with(uses[i + 1]);
  }
  return turns;
}

void IngredientTurn::pass_on_damage(Batch& composites) const {
  for (const Addition& addition : ingredients.additions) {
    Frame& composite = composites.frames[addition.composite];
    for (const Frame& frame :
         std::span(batch.frames).subspan(addition.first_frame, addition.frames)) {
      if (frame.fault() != nullptr && composite.fault() == nullptr)
        composite.mark_damaged(damage_within(frame, frame.fault()->reason));
    }
  }
}

}  // namespace ringfold::gpu
