// Shares the time that is left among the measurements still to come.
#pragma once

#include <algorithm>

namespace ringfold::profile {

class TimeBudget {
 public:
  /// `weights` is the sum over all measurements.
  TimeBudget(double seconds, double weights) : seconds_(seconds), weights_left_(weights) {}

  /// Returns the next measurement's seconds, which set-up and overruns have shortened.
  double take(double weight, double used_seconds) {
    const double share = weight / std::max(weights_left_, weight);
    weights_left_ -= weight;
    return std::max(seconds_ - used_seconds, 0.0) * share;
  }

 private:
  double seconds_;
  double weights_left_;
};

}  // namespace ringfold::profile
