// A frame's bins, their mean over frames, and the points that go into a file.
#pragma once

#include <cstddef>
#include <vector>

namespace ringfold {

/// All bins of one frame, sector after sector.
struct Bins {
  /// NaN where the bin is empty.
  std::vector<double> intensity;
  /// No elements without an error model.
  std::vector<double> sigma;
};

/// Averages each bin over the frames in which it is not empty. With their monitors as the weights,
/// that is the sum of the frames over the sum of the monitors.
class MeanOfFrames {
 public:
  void add(const Bins& frame, double weight);
  /// The frames' errors count as independent.
  [[nodiscard]] Bins result() const;

 private:
  std::vector<double> sums_;
  std::vector<double> variances_;
  std::vector<double> weights_;
};

struct TextPoint {
  double x;
  double intensity;
  double sigma;
};

struct TextPattern {
  std::vector<TextPoint> points;
  /// Points left out because they have counts but no error.
  std::size_t without_error = 0;
};

/// One sector's bins that are not empty and have an x, in ascending order.
TextPattern make_pattern(const Bins& bins, const std::vector<double>& x, std::size_t sector,
                         bool with_errors);

}  // namespace ringfold
