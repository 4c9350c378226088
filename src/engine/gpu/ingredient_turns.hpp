// Cuts the ingredients of a batch of composites into uploads, so that the GPU can decode and add
// them.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/gpu/backend.hpp"

namespace ringfold::gpu {

/// Its frames are of one type and shape.
struct IngredientTurn {
  Batch batch;
  Ingredients ingredients;

  /// Once the turn has been collected, this gives each damaged ingredient's composite a fault.
  void pass_on_damage(Batch& composites) const;
};

/// Returns none unless every sound frame is a composite of chunks. Other ingredients are better
/// added on the host, which has their pixels already.
std::vector<IngredientTurn> plan_turns(const Batch& composites, std::size_t most_frames);

}  // namespace ringfold::gpu
