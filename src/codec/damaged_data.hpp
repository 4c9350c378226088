// The error that costs one frame, not the job.
#pragma once

#include "ringfold/error.hpp"

namespace ringfold {

/// Stored bytes cannot be read or decoded. The message gives the fault; whoever catches it knows
/// the place.
class DamagedData : public Error {
 public:
  using Error::Error;
};

}  // namespace ringfold
