// The plan as the GPU kernels read it.
//
// Each run of a tile writes its partial sums to a slot of its own. The slots of a bin are adjacent,
// and a second kernel adds them in order, so no result depends on how the GPU schedules its work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/gpu/device_data.hpp"
#include "plan/plan.hpp"
#include "platform/buffer.hpp"

namespace ringfold::gpu {

struct TileLayout {
  /// How many tiles there are down and across.
  Shape tiles;
  /// Per tile, and one more.
  std::vector<std::uint32_t> first_bundle;
  std::vector<Bundle> bundles;
  /// kBundleRuns per bundle.
  std::vector<std::uint32_t> slots;
  /// kBundleThreads per step. Padding has weight 0.
  Buffer<std::uint16_t> pixels;
  Buffer<float> weights;
  /// Per bin, and one more.
  std::vector<std::uint32_t> first_slot;
};

TileLayout make_tile_layout(const Plan& plan, std::size_t threads);

}  // namespace ringfold::gpu
