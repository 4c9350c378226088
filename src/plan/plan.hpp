// The plan: everything about a job that is the same for every frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "geometry/unit.hpp"
#include "platform/buffer.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// The share `weight` of some pixel goes to `bin`.
struct PlanEntry {
  std::uint32_t bin;
  float weight;
};

/// In the unit asked for: the bins' edges, and their centres between those.
struct Axis {
  Unit unit;
  std::vector<double> edges;
  std::vector<double> centres;
};

/// Immutable once built. Engines know nothing of geometry, units, splitting or masks beyond this.
struct Plan {
  Shape shape;
  std::size_t bins = 0;

  /// The entries of pixel p are entries[first_entry[p]] up to entries[first_entry[p + 1]].
  /// A masked pixel has none.
  Buffer<std::uint32_t> first_entry;
  Buffer<PlanEntry> entries;
  /// Per pixel, the product of its corrections; 0 for a pixel without entries, and for no other.
  Buffer<float> normalization;
  /// Per pixel, what is subtracted from its signal. Finite, and empty if there is nothing.
  Buffer<float> dark;

  /// One or two. The bins run over the last one fastest.
  std::vector<Axis> axes;
  /// Per bin, the sum of weight times normalization in a frame without invalid pixels.
  std::vector<double> bin_normalization;
  /// Per bin, the variance that one photon of its typical weight adds: (Σc²/Σ|c|)².
  std::vector<float> photon_variance;
  /// Per bin, the mean of 1/cos 2θ - 1, weighted as the intensity is. Empty unless it was asked
  /// for.
  std::vector<double> excess_path{};

  [[nodiscard]] float dark_of(std::size_t pixel) const { return dark.empty() ? 0 : dark[pixel]; }

  [[nodiscard]] std::span<const PlanEntry> entries_of(std::size_t pixel) const {
    return {entries.data() + first_entry[pixel], entries.data() + first_entry[pixel + 1]};
  }
};

/// Sets what the plan says of each bin, once its entries are complete.
void total_bins(Plan& plan);

}  // namespace ringfold
