// Energy, as reports and profiles hold it.
#pragma once

#include <nlohmann/json.hpp>

#include "platform/machine/energy.hpp"

namespace ringfold {

template <class T>
nlohmann::ordered_json value_or_null(const std::optional<T>& value) {
  return value ? nlohmann::ordered_json(*value) : nlohmann::ordered_json();
}

inline nlohmann::ordered_json energy_as_json(const std::optional<EnergyUse>& use) {
  if (!use) return nullptr;
  return {{"joules", value_or_null(use->joules)},
          {"seconds", value_or_null(use->joules ? std::optional(use->seconds) : std::nullopt)},
          {"joules_per_frame", value_or_null(use->joules_per_frame)},
          {"note", use->note}};
}

}  // namespace ringfold
