#include "geometry/unit.hpp"

#include <cmath>
#include <utility>

#include "platform/fail.hpp"

namespace ringfold {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;

double wavenumber_per_nm(const Beam& beam) { return 2e-9 * std::numbers::pi / beam.wavelength_m; }

/// The distance R from the sample, and R − z.
std::pair<double, double> range_and_lag_m(const Position& position) {
  const double across_m2 = position.x * position.x + position.y * position.y;
  const double range_m = std::sqrt(across_m2 + position.z * position.z);
  // In front of the sample, R − z is rewritten so that nothing cancels.
  return {range_m, position.z > 0 ? across_m2 / (range_m + position.z) : range_m - position.z};
}

/// The scattering vector in the laboratory, in 1/nm.
Position scattering_vector(const Position& position, const Beam& beam) {
  const auto [range_m, lag_m] = range_and_lag_m(position);
  const double scale = wavenumber_per_nm(beam) / range_m;
  return {scale * position.x, scale * position.y, -scale * lag_m};
}

double dot(const Position& left, const Position& right) {
  return left.x * right.x + left.y * right.y + left.z * right.z;
}

/// In the laboratory, an axis given for the image as `sample_orientation` turns or mirrors it.
Position unturned(const Position& axis, int sample_orientation) {
  const auto [x, y, z] = axis;
  switch (sample_orientation) {
    case 1: return {x, y, z};
    case 2: return {-x, y, z};
    case 3: return {-x, -y, z};
    case 4: return {x, -y, z};
    case 5: return {-y, -x, z};
    case 6: return {y, -x, z};
    case 7: return {y, x, z};
    case 8: return {-y, x, z};
    default: fail("the sample orientation is {}, but must be 1 to 8", sample_orientation);
  }
}

}  // namespace

Beam::Beam(double wavelength, const Incidence& incidence) : wavelength_m(wavelength) {
  const double ci = std::cos(incidence.incident_angle_rad);
  const double si = std::sin(incidence.incident_angle_rad);
  const double ct = std::cos(incidence.tilt_angle_rad);
  const double st = std::sin(incidence.tilt_angle_rad);
  forward = unturned({0, si, ci}, incidence.sample_orientation);
  sideways = unturned({ct, st * ci, -st * si}, incidence.sample_orientation);
  normal = unturned({-st, ct * ci, -ct * si}, incidence.sample_orientation);
}

namespace coordinate {

double two_theta_rad(const Position& position, const Beam& /*beam*/) {
  return position.two_theta_rad();
}

double chi_rad(const Position& position, const Beam& /*beam*/) { return position.chi_rad(); }

double r_m(const Position& position, const Beam& /*beam*/) { return position.from_beam_m(); }

double q_per_nm(const Position& position, const Beam& beam) {
  // sin²θ = (R − z)/2R.
  const auto [range_m, lag_m] = range_and_lag_m(position);
  return 2 * wavenumber_per_nm(beam) * std::sqrt(lag_m / (2 * range_m));
}

double d_m(const Position& position, const Beam& beam) {
  return 1e-9 * kTwoPi / q_per_nm(position, beam);
}

double d_star_squared_per_nm2(const Position& position, const Beam& beam) {
  const double d_star = q_per_nm(position, beam) / kTwoPi;
  return d_star * d_star;
}

double log10_q_m(const Position& position, const Beam& beam) {
  return std::log10(1e9 * q_per_nm(position, beam));
}

double log_q_nm(const Position& position, const Beam& beam) {
  return std::log(q_per_nm(position, beam));
}

double log1p_q_nm(const Position& position, const Beam& beam) {
  return std::log1p(q_per_nm(position, beam));
}

double log1p_q_angstrom(const Position& position, const Beam& beam) {
  return std::log1p(0.1 * q_per_nm(position, beam));
}

double arcsinh_q_nm(const Position& position, const Beam& beam) {
  return std::asinh(q_per_nm(position, beam));
}

double arcsinh_q_angstrom(const Position& position, const Beam& beam) {
  return std::asinh(0.1 * q_per_nm(position, beam));
}

double qx_per_nm(const Position& position, const Beam& beam) {
  return 2 * wavenumber_per_nm(beam) * std::sin(std::atan2(position.x, position.z) / 2);
}

double qy_per_nm(const Position& position, const Beam& beam) {
  return 2 * wavenumber_per_nm(beam) * std::sin(std::atan2(position.y, position.z) / 2);
}

double qip_per_nm(const Position& position, const Beam& beam) {
  const Position q = scattering_vector(position, beam);
  const double forward = dot(q, beam.forward);
  const double sideways = dot(q, beam.sideways);
  const double length = std::sqrt(forward * forward + sideways * sideways);
  return sideways > 0 ? length : -length;
}

double qoop_per_nm(const Position& position, const Beam& beam) {
  return dot(scattering_vector(position, beam), beam.normal);
}

}  // namespace coordinate
}  // namespace ringfold
