// From decoded frames to their sums, a bin at a time: for the statistics that are not additive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/cpu/band_layout.hpp"
#include "engine/cpu/decoded_frame.hpp"
#include "engine/cpu/kernels.hpp"

namespace ringfold::cpu {

/// Any number of threads may run it at once.
class BinPass {
 public:
  BinPass(const Pattern& pattern, const Kernels& kernels)
      : statistic_(pattern.statistic), kernels_(kernels), bands_(make_band_layout(pattern)) {}

  /// Returns the frames' kSuspect bits. The sums do not depend on `threads`.
  std::uint32_t run(std::span<const DecodedFrame> frames, PixelType type,
                    const InvalidPixels& invalid, std::size_t threads) const;

 private:
  Statistic statistic_;
  const Kernels& kernels_;
  BandLayout bands_;
};

}  // namespace ringfold::cpu
