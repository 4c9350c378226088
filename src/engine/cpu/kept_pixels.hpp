// The values that a sweep keeps for the bins whose pixels must be compared with each other.
//
// They stay as the tiles had them, so a cache line from memory serves all lanes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/bin_major_plan.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/cpu/lanes.hpp"

namespace ringfold::cpu {

/// Numbers the pixels that are kept, in their order.
class KeptSlots {
 public:
  KeptSlots() = default;
  /// Takes a bit plane of whole tiles.
  explicit KeptSlots(std::vector<std::uint64_t> plane);

  [[nodiscard]] std::size_t slots() const { return slots_before_.back(); }
  [[nodiscard]] const std::uint64_t* plane_from(std::size_t pixel) const {
    return &plane_[pixel / kWordPixels];
  }
  /// Counts the kept pixels before this one.
  [[nodiscard]] std::uint32_t slot_of(std::size_t pixel) const;
  /// Also appends what Kernels::gather_rows reads past the last.
  void turn_into_slots(Buffer<std::uint32_t>& pixels) const;

 private:
  std::vector<std::uint64_t> plane_;
  std::vector<std::uint32_t> slots_before_{0};
};

class KeptPixels {
 public:
  KeptPixels(const KeptSlots& slots, const Kernels& kernels) : slots_(slots), kernels_(kernels) {}

  void begin(bool is_wide);
  /// This changes the tile, so it comes after all else that reads it.
  void add_tile(std::size_t tile, TileValues values, const Lanes& lanes);
  /// Writes the sums of the bins that have entries in `bins`.
  void reduce(const Pattern& pattern, const BinMajorPlan& bins, const Lanes& lanes,
              const LaneTargets& targets);

 private:
  /// This is the value of a pixel that is apart, for one of its bins.
  struct Patch {
    std::uint32_t bin;
    std::uint32_t lane;
    std::uint32_t place_in_bin;
    float value;
  };

  void list_patches(const Plan& plan, const BinMajorPlan& bins, const Lanes& lanes);

  const KeptSlots& slots_;
  const Kernels& kernels_;
  /// [slot][lane], with kUnkeptWord for the pixels that are invalid or apart.
  Buffer<std::uint16_t> words_;
  bool is_wide_ = false;
  std::vector<Patch> patches_;
  /// These hold one bin: first a row of words for each lane, and then the values of one lane.
  Buffer<std::uint16_t> rows_;
  Buffer<float> raw_;
};

}  // namespace ringfold::cpu
