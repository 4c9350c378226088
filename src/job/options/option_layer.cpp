#include "job/options/option_layer.hpp"

#include "job/options/checks.hpp"
#include "job/options/option_table.hpp"

namespace ringfold {
namespace {

void drop(OptionLayer& layer, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    find_option(name)->unset_in(layer.options);
    layer.places.erase(name);
  }
}

void drop_rivals(const JobOptions& upper, OptionLayer& lower) {
  if (upper.edges) drop(lower, {"npt", "radial_range", "log_bins"});
  if (upper.npt || upper.radial_range || upper.log_bins) drop(lower, {"edges"});
  if (is_azimuth(upper.unit)) {
    drop(lower, {"npt_azim", "unit_azim", "log_bins", "edges"});
  } else if (upper.unit && is_azimuth(lower.options.unit)) {
    drop(lower, {"radial_unit"});
  }
  if (!upper.percentile.empty()) drop(lower, {"sigma_clip", "max_iter"});
  if (upper.sigma_clip) drop(lower, {"percentile"});
  if (upper.map_auto) drop(lower, {"zigzag"});
  if (upper.unit_azim || upper.unit) {
    JobOptions merged = upper;
    fill_unset(merged, lower.options);
    if (uses_grazing_unit(lower.options) && !uses_grazing_unit(merged))
      drop(lower, {"incident_angle", "tilt_angle", "sample_orientation"});
  }
  if (!upper.geometries.empty()) {
    lower.options.inputs.clear();
    drop(lower, {"poni"});
  }
}

std::optional<std::string> unit_of_radial_range(const JobOptions& options) {
  return is_azimuth(options.unit) ? options.radial_unit : options.unit;
}

std::string unit_of_azimuth_range(const JobOptions& options) {
  return options.unit_azim && !is_azimuth(options.unit_azim) ? *options.unit_azim : "degrees";
}

/// Numbers that were meant in one unit are never read in another.
void drop_ranges_in_other_units(JobOptions merged, OptionLayer& lower) {
  if (is_azimuth(merged.unit) && !merged.unit_azim) merged.unit_azim = merged.unit;
  fill_unset(merged, lower.options);
  const auto radial = unit_of_radial_range(lower.options);
  if (radial && radial != unit_of_radial_range(merged)) drop(lower, {"radial_range", "edges"});
  if (unit_of_azimuth_range(lower.options) != unit_of_azimuth_range(merged))
    drop(lower, {"azimuth_range"});
}

}  // namespace

OptionLayer overlay(OptionLayer upper, OptionLayer lower) {
  drop_ranges_in_other_units(upper.options, lower);
  drop_rivals(upper.options, lower);
  for (const Option& option : option_table()) {
    if (option.is_set_in(upper.options) || upper.places.contains(option.name))
      drop(lower, {option.name});
  }
  for (const GeometryOption& option : kGeometryOptions) {
    if (option.name == "poni" || !(upper.options.*option.shared)) continue;
    for (GeometryOptions& geometry : lower.options.geometries) (geometry.*option.own).reset();
  }
  fill_unset(upper.options, lower.options);
  if (upper.options.inputs.empty()) upper.options.inputs = lower.options.inputs;
  if (upper.options.geometries.empty()) upper.options.geometries = lower.options.geometries;
  upper.places.merge(lower.places);
  return upper;
}

}  // namespace ringfold
