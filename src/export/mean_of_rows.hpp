// The mean of a result's rows, with its true error.
#pragma once

#include <vector>

#include "export/exported_output.hpp"

namespace ringfold {

/// Averages each bin over the rows in which it is not empty. Their weights are their exposures, so
/// this is the sum of the frames over the sum of what they were divided by.
class MeanOfRows {
 public:
  explicit MeanOfRows(const ExportedOutput& output);

  void add(std::size_t row);
  /// The rows' own errors count as independent. They all share that of the background.
  [[nodiscard]] Bins result() const;

 private:
  /// The first is the sum of the weights, and the others are weighted by them.
  struct BinTotals {
    double weight = 0;
    double intensity = 0;
    double own_variance = 0;
    double background_share = 0;
  };

  [[nodiscard]] double background_sigma(std::size_t bin) const;

  ExportedOutput output_;
  std::vector<BinTotals> bins_;
};

}  // namespace ringfold
