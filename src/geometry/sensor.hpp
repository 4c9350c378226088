// The layer of a detector that absorbs the photons.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringfold {

struct Sensor {
  std::string material;
  /// Empty for a sensor so thick that it stops every photon.
  std::optional<double> thickness_m;

  bool operator==(const Sensor&) const = default;
};

/// Takes a material and micrometres, as in "Si 450", and refuses what no sensor is.
Sensor parse_sensor(std::string_view text);
/// Returns that form.
std::string to_string(const Sensor& sensor);
/// Spells the material as the tables do, also if it is written out as in "Silicon". Refuses one
/// that they lack, and a thickness that no sensor has.
Sensor checked_sensor(Sensor sensor);

/// Says how µ runs between the energies of the tables.
enum class Interpolation : std::uint8_t {
  power_law,
  /// This is up to 26% too high, but pyFAI refines a geometry with parallax by it.
  straight_line,
};

/// The linear attenuation coefficient µ. Refuses a material or an energy that the tables lack.
double attenuation_per_m(std::string_view material, double wavelength_m,
                         Interpolation interpolation);

}  // namespace ringfold
