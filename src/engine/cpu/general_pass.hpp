// From decoded frames of any pixel type to the sums of an additive pattern.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/cpu/bin_constants.hpp"
#include "engine/cpu/decoded_frame.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/cpu/quad_layout.hpp"

namespace ringfold::cpu {

/// Any number of threads may run it at once.
class GeneralPass {
 public:
  /// `pattern` outlives it.
  GeneralPass(const Pattern& pattern, const Kernels& kernels, std::size_t threads);

  /// Returns the frames' kSuspect bits. The sums do not depend on `threads`.
  std::uint32_t run(std::span<const DecodedFrame> frames, PixelType type,
                    const InvalidPixels& invalid, std::size_t threads) const;

 private:
  const Pattern& pattern_;
  const Kernels& kernels_;
  QuadLayout layout_;
  BinConstants constants_;
};

}  // namespace ringfold::cpu
