#include "export/axis_conversion.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "geometry/poni.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

constexpr double kNanometres = 1e9;

/// Whether a unit is a function of 2θ, or of the distance from the beam.
bool is_radial(const Unit& unit) {
  return unit.kind == UnitKind::positive || unit.coordinate == coordinate::log10_q_m ||
         unit.coordinate == coordinate::log_q_nm;
}

/// Only then is the distance from the beam a function of 2θ.
std::optional<double> distance_of_upright_detector_m(const ExportedResult& result) {
  const std::vector<std::string> texts = result.poni_texts();
  if (texts.size() != 1) return std::nullopt;
  try {
    const Geometry geometry = parse_poni(texts.front(), "its geometry").geometry;
    if (geometry.rot1_rad == 0 && geometry.rot2_rad == 0 && !geometry.detector.corners)
      return geometry.distance_m;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a file that it names has gone.
  }
  return std::nullopt;
}

/// `value` is in the base unit. The answer is NaN if no angle has it.
double two_theta_of(double value, const Unit& unit, double wavelength_m, double distance_m) {
  using namespace coordinate;
  if (unit.coordinate == two_theta_rad) return value;
  if (unit.coordinate == r_m) return std::atan2(value, distance_m);
  if (unit.coordinate == d_m) return 2 * std::asin(wavelength_m / (2 * value));
  return 2 * std::asin(value * kNanometres * wavelength_m / (4 * std::numbers::pi));
}

}  // namespace

std::vector<double> convert_axis(const ExportedOutput& output, const Unit& unit) {
  using namespace coordinate;
  const Unit& stored = output.radial().unit;
  std::vector<double> centres = output.radial().centres;
  if (stored.coordinate == unit.coordinate) {
    for (double& x : centres) x *= unit.scale / stored.scale;
    return centres;
  }

  const auto refuse = [&](std::string_view why) {
    fail("{}: its axis cannot be converted from {} to {}, because {}; integrate with --unit {}",
         output.place(), stored.name, unit.name, why, unit.name);
  };
  if (std::ranges::count(std::array{two_theta_rad, q_per_nm, d_m, r_m}, stored.coordinate) == 0 ||
      !is_radial(unit))
    refuse("only 2theta, q, d and r are converted");
  const bool has_wavelength = output.wavelength_angstrom() > 0;
  if ((stored.needs_wavelength || unit.needs_wavelength) && !has_wavelength)
    refuse("its geometry has no wavelength");
  const bool has_radius = stored.coordinate == r_m || unit.coordinate == r_m;
  const std::optional<double> distance_m =
      has_radius ? distance_of_upright_detector_m(output.result) : 1.0;
  if (!distance_m) refuse("r follows from 2theta only on one flat detector that is not tilted");

  const Beam beam((has_wavelength ? output.wavelength_angstrom() : 1) * 1e-10);
  for (double& x : centres) {
    const double angle_rad =
        two_theta_of(x / stored.scale, stored, beam.wavelength_m, distance_m.value_or(1));
    const double path_m = has_radius ? distance_m.value_or(1) / std::cos(angle_rad) : 1;
    x = unit.scale *
        unit.coordinate({path_m * std::sin(angle_rad), 0, path_m * std::cos(angle_rad)}, beam);
    if (!(angle_rad >= 0 && path_m > 0 && std::isfinite(x)))
      x = std::numeric_limits<double>::quiet_NaN();
  }
  return centres;
}

}  // namespace ringfold
