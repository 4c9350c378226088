#include "geometry/parallax.hpp"

#include <cmath>
#include <numbers>

#include "platform/fail.hpp"

namespace ringfold {
namespace {

// pyFAI's angles, so that both interpolate alike. Its last, 90°, never meets the detector.
constexpr std::size_t kAngles = 1023;
constexpr double kStepRad = std::numbers::pi / 2 / kAngles;

/// How far an absorbed photon has travelled along the sensor, on average.
double drift_m(double angle_rad, double attenuation, std::optional<double> thickness_m) {
  const double unbounded_m = std::sin(angle_rad) / attenuation;
  if (!thickness_m) return unbounded_m;
  const double depth = attenuation * *thickness_m / std::cos(angle_rad);
  return unbounded_m * (1 - depth / std::expm1(depth));
}

}  // namespace

Parallax::Parallax(const Geometry& geometry) : distance_m_(geometry.distance_m) {
  const Detector& detector = geometry.detector;
  if (!detector.sensor) {
    fail(R"(the parallax correction needs a sensor in Detector_config, such as )"
         R"("sensor": {{"material": "Si", "thickness": 0.00045}})");
  }
  if (!geometry.wavelength_m) fail("the parallax correction needs a Wavelength");
  if (detector.corners && !detector.corners->flat())
    fail("the parallax correction needs a flat detector, and this one is curved");
  const double attenuation = attenuation_per_m(detector.sensor->material, *geometry.wavelength_m,
                                               Interpolation::straight_line);

  std::vector<double> entered_m;
  std::vector<double> recorded_m;
  for (std::size_t node = 0; node < kAngles; ++node) {
    const double angle_rad = static_cast<double>(node) * kStepRad;
    entered_m.push_back(distance_m_ * std::tan(angle_rad));
    recorded_m.push_back(entered_m.back() +
                         drift_m(angle_rad, attenuation, detector.sensor->thickness_m));
    nodes_.push_back({std::sin(angle_rad), 0});
  }
  // The inverse: where did the photon enter that is recorded at each node's radius?
  std::size_t above = 1;
  for (std::size_t node = 1; node < kAngles; ++node) {
    const double radius_m = entered_m[node];
    while (above < node && recorded_m[above] < radius_m) ++above;
    const double share =
        (radius_m - recorded_m[above - 1]) / (recorded_m[above] - recorded_m[above - 1]);
    nodes_[node].shift_m = std::lerp(entered_m[above - 1], entered_m[above], share) - radius_m;
  }
}

double Parallax::contraction(double radius_m) const {
  if (radius_m == 0 || !std::isfinite(radius_m)) return 1;
  const auto node = static_cast<std::size_t>(std::atan2(radius_m, distance_m_) / kStepRad);
  if (node + 1 >= kAngles) return 1 + nodes_.back().shift_m / radius_m;
  const Node& below = nodes_[node];
  const Node& above = nodes_[node + 1];
  const double sine = radius_m / std::sqrt(radius_m * radius_m + distance_m_ * distance_m_);
  const double share = (sine - below.sine) / (above.sine - below.sine);
  return 1 + std::lerp(below.shift_m, above.shift_m, share) / radius_m;
}

}  // namespace ringfold
