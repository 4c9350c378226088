// The sensor as a detector's own files describe it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "geometry/sensor.hpp"
#include "platform/length_units.hpp"

namespace ringfold {

/// Returns nothing unless both the material and the thickness are known. Without a unit, the
/// thickness is in whichever of metres, millimetres and micrometres gives that of a sensor.
inline std::optional<Sensor> described_sensor(const std::string& material,
                                              std::optional<double> thickness,
                                              std::string_view unit) {
  if (material.empty() || !thickness || !(*thickness > 0)) return std::nullopt;
  double implied_m = 1;
  if (*thickness >= 0.01) implied_m = 1e-3;
  if (*thickness >= 10) implied_m = 1e-6;
  return Sensor{material, *thickness * metres_per(unit).value_or(implied_m)};
}

}  // namespace ringfold
