// The layer of a detector that absorbs the photons.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ringfold {

struct Sensor {
  std::string material;
  /// Empty for a sensor so thick that it stops every photon.
  std::optional<double> thickness_m;
};

/// The linear attenuation coefficient µ. Refuses a material or an energy that the tables lack.
double attenuation_per_m(std::string_view material, double wavelength_m);

}  // namespace ringfold
