#include "options/resolve.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "options/checks.hpp"
#include "options/option_layer.hpp"
#include "options/option_table.hpp"
#include "options/worker_config.hpp"

namespace ringfold {
namespace {

void check_required(const JobOptions& options) {
  if (!options.geometries.empty() && (!options.inputs.empty() || options.poni))
    fail<UsageError>("each geometry has its own inputs and PONI file, so the job takes no others");
  if (options.inputs.empty() && options.geometries.empty()) fail<UsageError>("no input was given");
  if (options.output.value_or("").empty())
    fail<UsageError>("-o is required: it names the file to write");
  if (!options.poni && !options.config && options.geometries.empty())
    fail<UsageError>("--poni is required: it names the calibration");
}

void complete_geometries(JobOptions& options, const ResolvedOptions& resolved) {
  for (std::size_t index = 0; index < options.geometries.size(); ++index) {
    GeometryOptions& geometry = options.geometries[index];
    if (geometry.inputs.empty() || !geometry.poni)
      fail<UsageError>("geometry {} needs inputs and a PONI file", index + 1);
    for (const GeometryOption& option : kGeometryOptions) {
      if (!(geometry.*option.own)) geometry.*option.own = options.*option.shared;
    }
    const auto take = [&](std::optional<std::string>& image,
                          const std::vector<std::string>& paths) {
      if (image || paths.empty()) return;
      if (paths.size() > 1) {
        fail("{}: names several flats or darks, which are averaged only for a single geometry",
             options.config.value_or(""));
      }
      image = paths.front();
    };
    take(geometry.flat, resolved.flats);
    take(geometry.dark, resolved.darks);
  }
}

bool has_variance(const JobOptions& options) {
  return options.variance ||
         std::ranges::any_of(options.geometries, [](const GeometryOptions& geometry) {
           return geometry.variance.has_value();
         });
}

void fill_defaults(JobOptions& options) {
  JobOptions defaults = default_options();
  if (options.edges) defaults.npt.reset();
  if (options.sigma_clip) {
    defaults.error_model = "azimuthal";
    defaults.max_iter = kDefaultClippingRounds;
  }
  if (has_variance(options)) defaults.error_model = "variance";
  fill_unset(options, defaults);
}

}  // namespace

ResolvedOptions resolve_options(JobOptions flags) {
  ResolvedOptions resolved;
  if (flags.job) fail<UsageError>("--job is not supported");
  WorkerConfig config;
  if (flags.config) config = read_worker_config(*flags.config, flags);
  resolved.warnings = config.warnings;
  JobOptions options =
      overlay({std::move(flags), {}}, {config.options, {}}, resolved.warnings).options;
  check_required(options);
  if (!options.poni && options.geometries.empty()) resolved.poni_text = config.poni_text;
  resolved.flats = options.flat ? std::vector{*options.flat} : config.flats;
  resolved.darks = options.dark ? std::vector{*options.dark} : config.darks;
  complete_geometries(options, resolved);
  fill_defaults(options);
  check_values(options);
  check_job(options);
  check_output(options);
  if (has_variance(options) && options.error_model != "variance")
    fail<UsageError>("--variance needs --error-model variance");
  resolved.outputs = {{"", options}};
  resolved.options = std::move(options);
  return resolved;
}

}  // namespace ringfold
