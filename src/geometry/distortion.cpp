#include "geometry/distortion.hpp"

#include <algorithm>

namespace ringfold {
namespace {

constexpr std::size_t kDegree = 3;

/// By the recurrence of Cox and de Boor, for a place between knots `span` and `span` + 1.
std::array<double, 4> cubic_weights(const std::vector<float>& knots, std::size_t span,
                                    double place) {
  std::array<double, 4> weights{1};
  for (std::size_t degree = 1; degree <= kDegree; ++degree) {
    for (std::size_t k = degree; k > 0; --k) {
      const double left = knots[span + k - degree];
      const double right = knots[span + k];
      const double rising = weights.at(k - 1) * (place - left) / (right - left);
      weights.at(k) += rising;
      weights.at(k - 1) -= rising;
    }
  }
  return weights;
}

}  // namespace

Distortion::Distortion(const Spline& spline, Shape binning, Shape shape)
    : row_shift_(spline.row_shift, binning, shape, binning.rows),
      column_shift_(spline.column_shift, binning, shape, binning.columns) {}

std::vector<Distortion::Basis> Distortion::bases(const std::vector<float>& knots,
                                                 std::size_t pixels, std::size_t binning) {
  const std::size_t last_span = knots.size() - kDegree - 2;
  std::vector<Basis> result;
  std::size_t span = kDegree;
  for (std::size_t half = 0; half <= 2 * pixels; ++half) {
    // Beyond its knots, the spline keeps the value at their end.
    const double place = std::clamp<double>(static_cast<double>(half * binning) / 2, knots[kDegree],
                                            knots[last_span + 1]);
    while (span < last_span && place >= knots[span + 1]) ++span;
    result.push_back({span - kDegree, cubic_weights(knots, span, place)});
  }
  return result;
}

Distortion::Shift::Shift(const SplineSurface& surface, Shape binning, Shape shape,
                         std::size_t pixel)
    : rows_(bases(surface.row_knots, shape.rows, binning.rows)),
      columns_(bases(surface.column_knots, shape.columns, binning.columns)),
      stride_(surface.row_knots.size() - kDegree - 1) {
  for (const float coefficient : surface.coefficients)
    coefficients_.push_back(coefficient / static_cast<double>(pixel));
}

double Distortion::Shift::at(std::size_t half_row, std::size_t half_column) const {
  const auto& [first_row, down] = rows_[half_row];
  const auto& [first_column, across] = columns_[half_column];
  std::size_t first = first_column * stride_ + first_row;
  double sum = 0;
  for (const double weight : across) {
    const double* c = &coefficients_[first];
    sum += weight * (c[0] * down[0] + c[1] * down[1] + c[2] * down[2] + c[3] * down[3]);
    first += stride_;
  }
  return sum;
}

}  // namespace ringfold
