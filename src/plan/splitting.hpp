// How one pixel is shared between bins. Positions are in bins: bin k spans k to k + 1.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/choice.hpp"
#include "plan/plan.hpp"

namespace ringfold {

enum class Split : std::uint8_t { no, bbox, full };

inline constexpr auto kSplits = std::to_array<Choice<Split>>({
    {"no", Split::no},
    {"bbox", Split::bbox},
    {"full", Split::full},
});

struct Interval {
  double low;
  double high;
};

/// A pixel's corners, in order round it.
struct Quadrilateral {
  std::array<double, 4> radial;
  std::array<double, 4> chi_rad;
};

/// The bins that an extent touches.
struct BinRange {
  std::uint32_t first;
  std::uint32_t count;
};

BinRange touched_bins(Interval extent, std::size_t bins);

/// Shares by length. What reaches below 0 goes to the first bin.
/// `entries` has one element for each touched bin, starting at `first_bin`.
void split_interval(Interval extent, std::uint32_t first_bin, std::span<PlanEntry> entries);

/// Shares by area. Returns false, with `entries` unspecified, for a pixel that has none.
bool split_quadrilateral(const Quadrilateral& pixel, std::uint32_t first_bin,
                         std::span<PlanEntry> entries);

/// Makes the azimuths of a pixel on the ±π cut continuous. Here `radial` is in the base unit.
void unwrap_azimuth(Quadrilateral& pixel, bool mirrored);

}  // namespace ringfold
