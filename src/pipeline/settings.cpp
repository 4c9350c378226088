#include "pipeline/settings.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "base/limits.hpp"
#include "options/option_table.hpp"
#include "options/worker_config.hpp"

namespace ringfold {
namespace {

template <class Number>
void check_range(std::string_view flag, const std::optional<Number>& value, double low,
                 double high) {
  if (value && !(*value >= low && *value <= high)) {
    fail<UsageError>("{} is {}, but must be from {} to {}", flag, *value, low, high);
  }
}

void check_finite(std::string_view flag, const std::optional<double>& value) {
  if (value && !std::isfinite(*value))
    fail<UsageError>("{} is {}, but must be a finite number", flag, *value);
}

void check_options(const JobOptions& options) {
  if (options.inputs.empty()) fail<UsageError>("no input was given");
  if (options.output.value_or("").empty())
    fail<UsageError>("-o is required: it names the file to write");
  if (!options.poni && !options.config)
    fail<UsageError>("--poni is required: it names the calibration");
  check_range("--npt", options.npt, 1, limits::kBins);
  check_range("--threads", options.threads, 1, limits::kThreads);
  check_range("--polarization", options.polarization, -1, 1);
  check_finite("--dummy", options.dummy);
  check_finite("--delta-dummy", options.delta_dummy);
  check_finite("--invalid-below", options.invalid_below);
  check_finite("--invalid-above", options.invalid_above);
  if (options.channel && *options.channel < 0) fail<UsageError>("--channel counts from 0");
  if (options.delta_dummy && *options.delta_dummy < 0)
    fail<UsageError>("--delta-dummy must not be negative");
  if (options.delta_dummy && !options.dummy) fail<UsageError>("--delta-dummy needs --dummy");
  if (options.invert_mask && !options.mask) fail<UsageError>("--invert-mask needs --mask");
  if (options.invalid_below && options.invalid_above &&
      *options.invalid_below > *options.invalid_above) {
    fail<UsageError>("--invalid-below is higher than --invalid-above, which leaves no valid value");
  }
}

}  // namespace

Settings read_settings(JobOptions options) {
  WorkerConfig config;
  if (options.config) config = read_worker_config(*options.config, options);
  fill_unset(options, config.options);
  fill_unset(options, default_options());
  check_options(options);
  // NOLINTBEGIN(bugprone-unchecked-optional-access): these have defaults, or were checked above.
  Settings settings;
  settings.output = *options.output;
  settings.binning = {static_cast<std::size_t>(*options.npt),
                      choose(kUnits, *options.unit, "--unit"),
                      choose(kSplits, *options.split, "--split").value};
  settings.error_model = choose(kErrorModels, *options.error_model, "--error-model").value;
  settings.empty = static_cast<float>(*options.empty);
  if (options.frames) settings.frames = FrameSlice(*options.frames);
  settings.device = parse_device_request(*options.device, *options.simd);
  settings.poni = options.poni ? read_poni(*options.poni)
                               : parse_poni(config.poni_text, *options.config + " (its geometry)");
  // NOLINTEND(bugprone-unchecked-optional-access)
  settings.invalid_pixels = {.markers = settings.poni.geometry.detector.markers,
                             .dummy = options.dummy,
                             .delta_dummy = options.delta_dummy.value_or(0),
                             .below = options.invalid_below,
                             .above = options.invalid_above};
  settings.flats = options.flat ? std::vector{*options.flat} : config.flats;
  settings.darks = options.dark ? std::vector{*options.dark} : config.darks;
  settings.warnings = config.warnings;
  settings.warnings.insert(settings.warnings.end(), settings.poni.warnings.begin(),
                           settings.poni.warnings.end());
  settings.options = std::move(options);
  return settings;
}

}  // namespace ringfold
