// A frame's plain pixels, and where one pattern's sums of them go.
#pragma once

#include <cstdint>

#include "engine/sums.hpp"

namespace ringfold::cpu {

struct DecodedFrame {
  const std::uint8_t* pixels;
  /// For ErrorModel::variance.
  const float* variances;
  BinSums<float> sums;
};

}  // namespace ringfold::cpu
