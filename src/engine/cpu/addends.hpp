// Reads the ingredients of a composite from front to back, and adds them to its sums.
#pragma once

#include <memory>
#include <span>

#include "engine/composition.hpp"
#include "engine/cpu/kernels.hpp"

namespace ringfold::cpu {

class Addend {
 public:
  virtual ~Addend() = default;

  /// Adds its next pixels, with NaN for the invalid ones. Throws DamagedData, which names the
  /// frame.
  virtual void add_to(std::span<double> sums) = 0;
};

/// The ingredients go to the same rows, and outlive the addend. The sums do not depend on
/// `kernels`.
std::unique_ptr<Addend> open_addend(std::span<const Ingredient> ingredients, const Kernels& kernels,
                                    StageClock& clock);

}  // namespace ringfold::cpu
