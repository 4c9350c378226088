// Corrects a row for the angle at which its photons leave the sample, and subtracts the background.
#pragma once

#include <span>
#include <vector>

#include "result/description.hpp"

namespace ringfold {

class SampleCorrection {
 public:
  explicit SampleCorrection(const OutputDescription& output);

  /// `row` holds intensities or errors, which have been divided by the row's exposure. Its bins are
  /// empty where `normalization` is 0.
  void apply(const RowFactors& factors, std::span<const float> normalization, bool holds_errors,
             std::span<float> row) const;

 private:
  void divide_by_plate_factors(double transmission, std::span<float> row) const;

  std::vector<float> excess_path_;
  float longest_excess_path_ = 0;
  std::vector<float> background_;
  std::vector<float> background_errors_;
  float empty_;
};

}  // namespace ringfold
