// The pattern that is subtracted from every row: the mean of another result.
#pragma once

#include <string>
#include <vector>

#include "job/calibration.hpp"

namespace ringfold {

struct Background {
  /// Messages call it this.
  std::string name;
  std::vector<Axis> axes;
  Bins mean;

  /// Refuses the background unless these are its axes.
  void check_bins(const std::vector<Axis>& due) const;
};

/// Returns one for each output. Refuses a result of another geometry, or with other corrections.
std::vector<Background> read_backgrounds(const Settings& settings,
                                         const std::vector<Module>& modules, Findings& findings);

}  // namespace ringfold
