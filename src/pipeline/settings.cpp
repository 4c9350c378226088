#include "pipeline/settings.hpp"

#include <utility>

#include "options/resolve.hpp"

namespace ringfold {

Settings read_settings(JobOptions options) {
  const ResolvedOptions resolved = resolve_options(std::move(options));
  options = resolved.outputs.front().options;
  // NOLINTBEGIN(bugprone-unchecked-optional-access): these have defaults, or were checked above.
  Settings settings;
  settings.output = *options.output;
  settings.binning = {static_cast<std::size_t>(options.npt.value_or(0)),
                      choose(kUnits, *options.unit, "--unit"),
                      choose(kSplits, *options.split, "--split").value};
  settings.error_model = choose(kErrorModels, *options.error_model, "--error-model").value;
  settings.empty = static_cast<float>(*options.empty);
  if (options.frames) settings.frames = FrameSlice(*options.frames);
  settings.device = parse_device_request(*options.device, *options.simd);
  settings.poni = options.poni
                      ? read_poni(*options.poni)
                      : parse_poni(resolved.poni_text, *options.config + " (its geometry)");
  // NOLINTEND(bugprone-unchecked-optional-access)
  settings.invalid_pixels = {.markers = settings.poni.geometry.detector.markers,
                             .dummy = options.dummy,
                             .delta_dummy = options.delta_dummy.value_or(0),
                             .below = options.invalid_below,
                             .above = options.invalid_above};
  settings.flats = resolved.flats;
  settings.darks = resolved.darks;
  settings.warnings = resolved.warnings;
  settings.warnings.insert(settings.warnings.end(), settings.poni.warnings.begin(),
                           settings.poni.warnings.end());
  settings.options = std::move(options);
  return settings;
}

}  // namespace ringfold
