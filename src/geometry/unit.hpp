// The units of the axes, under pyFAI's names.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>
#include <string_view>

#include "geometry/geometry.hpp"

namespace ringfold {

/// How a flat sample lies in the beam, for the grazing-incidence units.
struct Incidence {
  double incident_angle_rad = 0;
  double tilt_angle_rad = 0;
  /// 1 to 8, as in pyFAI: the ways to turn or mirror the image.
  int sample_orientation = 1;
};

/// What a coordinate depends on besides the position, worked out once for all pixels.
struct Beam {
  explicit Beam(double wavelength, const Incidence& incidence = {});

  double wavelength_m;
  /// The sample's axes in the laboratory: along its surface with the beam, along its surface
  /// across the beam, and its normal.
  Position forward;
  Position sideways;
  Position normal;
};

enum class UnitKind : std::uint8_t {
  /// A default range never starts below 0.
  positive,
  any_sign,
  /// Periodic, from -π to π.
  azimuth,
};

struct Unit {
  std::string_view name;
  /// The coordinate in the base unit, in which pixels are binned.
  double (*coordinate)(const Position& position, const Beam& beam);
  /// From the base unit to this one.
  double scale;
  bool needs_wavelength;
  /// NeXus's words for the quantity and the unit. A pure number has no symbol.
  std::string_view long_name;
  std::string_view symbol;
  UnitKind kind = UnitKind::positive;
  /// Whether it depends on the `Incidence`.
  bool grazing = false;
};

namespace coordinate {

double two_theta_rad(const Position& position, const Beam& beam);
double chi_rad(const Position& position, const Beam& beam);
double r_m(const Position& position, const Beam& beam);
double q_per_nm(const Position& position, const Beam& beam);
double d_m(const Position& position, const Beam& beam);
double d_star_squared_per_nm2(const Position& position, const Beam& beam);
double log10_q_m(const Position& position, const Beam& beam);
double log_q_nm(const Position& position, const Beam& beam);
double log1p_q_nm(const Position& position, const Beam& beam);
double log1p_q_angstrom(const Position& position, const Beam& beam);
double arcsinh_q_nm(const Position& position, const Beam& beam);
double arcsinh_q_angstrom(const Position& position, const Beam& beam);
double qx_per_nm(const Position& position, const Beam& beam);
double qy_per_nm(const Position& position, const Beam& beam);
double qip_per_nm(const Position& position, const Beam& beam);
double qoop_per_nm(const Position& position, const Beam& beam);

}  // namespace coordinate

inline constexpr auto kUnits = [] {
  using namespace coordinate;
  using enum UnitKind;
  constexpr double kDegrees = 180 / std::numbers::pi;
  return std::to_array<Unit>({
      {"2th_deg", two_theta_rad, kDegrees, false, "2theta", "degrees"},
      {"2th_rad", two_theta_rad, 1, false, "2theta", "rad"},
      {"q_nm^-1", q_per_nm, 1, true, "q", "1/nm"},
      {"q_A^-1", q_per_nm, 0.1, true, "q", "1/angstrom"},
      {"r_mm", r_m, 1e3, false, "r", "mm"},
      {"r_m", r_m, 1, false, "r", "m"},
      {"d_m", d_m, 1, true, "d", "m"},
      {"d_nm", d_m, 1e9, true, "d", "nm"},
      {"d_A", d_m, 1e10, true, "d", "angstrom"},
      {"d*2_nm^-2", d_star_squared_per_nm2, 1, true, "d*^2", "1/nm^2"},
      {"d*2_A^-2", d_star_squared_per_nm2, 0.01, true, "d*^2", "1/angstrom^2"},
      {"log10(q.m)_None", log10_q_m, 1, true, "log10(q.m)", "", any_sign},
      {"log(q.nm)_None", log_q_nm, 1, true, "log(q.nm)", "", any_sign},
      {"log(1+q.nm)_None", log1p_q_nm, 1, true, "log(1+q.nm)", ""},
      {"log(1+q.A)_None", log1p_q_angstrom, 1, true, "log(1+q.A)", ""},
      {"arcsinh(q.nm)_None", arcsinh_q_nm, 1, true, "arcsinh(q.nm)", ""},
      {"arcsinh(q.A)_None", arcsinh_q_angstrom, 1, true, "arcsinh(q.A)", ""},
      {"qx_nm^-1", qx_per_nm, 1, true, "qx", "1/nm", any_sign},
      {"qx_A^-1", qx_per_nm, 0.1, true, "qx", "1/angstrom", any_sign},
      {"qy_nm^-1", qy_per_nm, 1, true, "qy", "1/nm", any_sign},
      {"qy_A^-1", qy_per_nm, 0.1, true, "qy", "1/angstrom", any_sign},
      {"qip_nm^-1", qip_per_nm, 1, true, "qip", "1/nm", any_sign, true},
      {"qip_A^-1", qip_per_nm, 0.1, true, "qip", "1/angstrom", any_sign, true},
      {"qoop_nm^-1", qoop_per_nm, 1, true, "qoop", "1/nm", any_sign, true},
      {"qoop_A^-1", qoop_per_nm, 0.1, true, "qoop", "1/angstrom", any_sign, true},
      {"chi_deg", chi_rad, kDegrees, false, "chi", "degrees", azimuth},
      {"chi_rad", chi_rad, 1, false, "chi", "rad", azimuth},
  });
}();

/// χ in radians, by which pixels are split and sectors are chosen.
inline constexpr Unit kChiRad = kUnits.back();

}  // namespace ringfold
