// The failure that a caller with other geometries to merge may pass over.
#pragma once

#include "ringfold/error.hpp"

namespace ringfold {

/// The masks, the corrections or the ranges leave no pixel to integrate.
class NoPixels : public Error {
 public:
  using Error::Error;
};

}  // namespace ringfold
