// The units of the radial axis, under pyFAI's names.
#pragma once

#include <array>
#include <numbers>
#include <string_view>

#include "geometry/geometry.hpp"

namespace ringfold {

struct Unit {
  std::string_view name;
  /// The coordinate in the base unit, in which pixels are binned.
  double (*coordinate)(const Position& position, double wavelength_m);
  /// From the base unit to this one.
  double scale;
  bool needs_wavelength;
  /// NeXus's words for the quantity and the unit.
  std::string_view long_name;
  std::string_view symbol;
};

double two_theta_rad(const Position& position, double wavelength_m);
double q_per_nm(const Position& position, double wavelength_m);

inline constexpr auto kUnits = std::to_array<Unit>({
    {"2th_deg", two_theta_rad, 180 / std::numbers::pi, false, "2theta", "degrees"},
    {"2th_rad", two_theta_rad, 1, false, "2theta", "rad"},
    {"q_nm^-1", q_per_nm, 1, true, "q", "1/nm"},
    {"q_A^-1", q_per_nm, 0.1, true, "q", "1/angstrom"},
});

}  // namespace ringfold
