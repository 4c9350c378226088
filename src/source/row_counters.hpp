// Turns the counters of frames into those of rows.
#pragma once

#include "input/frame_set.hpp"
#include "job/settings.hpp"
#include "result/row_factors.hpp"

namespace ringfold {

struct RowCounters {
  const Settings& settings;
  const FrameSet& frames;
  const FrameSelection& selection;
  /// The files that are read are added to these.
  Links& links;

  /// A row of several frames has the mean of their values.
  [[nodiscard]] Counter copied(const std::string& name) const;
  /// Sets the monitor, the transmission, the thickness and the background's scale, as far as the
  /// job has them. A row of several frames has the sum of their monitors and the weighted means of
  /// the others, or NaN if one of them is unusable.
  void read_factors(ScanRecord& scan) const;

 private:
  /// Returns a value for each selected frame.
  [[nodiscard]] Counter read(const std::string& name) const;
  [[nodiscard]] Counter product_of(const std::vector<std::string>& names,
                                   const FactorRule& rule) const;
};

/// Lists the counters that the job reads.
std::vector<std::string> counter_names(const JobOptions& options);

}  // namespace ringfold
