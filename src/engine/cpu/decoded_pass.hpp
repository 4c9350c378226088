// The pass that takes a pattern's decoded frames.
#pragma once

#include <variant>

#include "engine/cpu/bin_pass.hpp"
#include "engine/cpu/general_pass.hpp"

namespace ringfold::cpu {

class DecodedPass {
 public:
  /// `pattern` outlives it.
  DecodedPass(const Pattern& pattern, const Kernels& kernels, std::size_t threads)
      : pass_(pattern.statistic.additive() ? Pass(GeneralPass(pattern, kernels, threads))
                                           : Pass(BinPass(pattern, kernels))) {}

  /// Returns the frames' kSuspect bits. The sums do not depend on `threads`.
  [[nodiscard]] std::uint32_t run(std::span<const DecodedFrame> frames, PixelType type,
                                  const InvalidPixels& invalid, std::size_t threads) const {
    return std::visit([&](const auto& pass) { return pass.run(frames, type, invalid, threads); },
                      pass_);
  }

 private:
  using Pass = std::variant<GeneralPass, BinPass>;

  Pass pass_;
};

}  // namespace ringfold::cpu
