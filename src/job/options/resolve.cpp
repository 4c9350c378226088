#include "job/options/resolve.hpp"

#include <algorithm>
#include <utility>

#include "job/options/checks.hpp"
#include "job/options/job_file.hpp"
#include "job/options/option_layer.hpp"
#include "job/options/option_table.hpp"
#include "job/options/worker_config.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

void check_required(const JobOptions& options) {
  if (!options.geometries.empty() && (!options.inputs.empty() || options.poni))
    fail<UsageError>("each geometry has its own inputs and PONI file, so the job takes no others");
  const auto refuse = [&](std::string_view message, std::string_view key) {
    fail<UsageError>("{}{}", message,
                     options.job ? fmt::format(", and {} has no '{}'", *options.job, key) : "");
  };
  if (options.inputs.empty() && options.geometries.empty()) refuse("no input was given", "inputs");
  if (options.output.value_or("").empty())
    refuse("-o is required: it names the file to write", "output");
  if (!options.poni && !options.config && options.geometries.empty())
    refuse("--poni is required: it names the calibration", "poni");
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

void forget_variance(JobOptions& options) {
  options.variance.reset();
  for (GeometryOptions& geometry : options.geometries) geometry.variance.reset();
}

/// Runs an azimuthal axis that has no range from 0 to 360 degrees.
void cut_at_zero(JobOptions& options) {
  const bool has_axis = is_azimuth(options.unit) ||
                        (options.npt_azim && (!options.unit_azim || is_azimuth(options.unit_azim)));
  if (has_axis && !options.azimuth_range) options.azimuth_range = {0, 360};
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

class Resolver {
 public:
  explicit Resolver(JobOptions flags) : flags_{std::move(flags), {}} {}

  ResolvedOptions resolve(const std::string& spare_output) {
    read_files();
    if (!flags_.options.output && !job_.top.options.output && !spare_output.empty())
      flags_.options.output = spare_output;
    const OptionLayer shared = overlay(job_.top, config_layer_);
    OptionLayer whole = overlay(flags_, shared);
    check_required(whole.options);
    if (!whole.options.poni && whole.options.geometries.empty())
      resolved_.poni_text = config_.poni_text;
    resolved_.flats = whole.options.flat ? std::vector{*whole.options.flat} : config_.flats;
    resolved_.darks = whole.options.dark ? std::vector{*whole.options.dark} : config_.darks;
    complete_geometries(whole.options, resolved_);
    check(whole, "", check_values);
    check(whole, "", check_job);

    if (job_.outputs.empty()) job_.outputs.emplace_back();
    std::vector<bool> names_unit;
    for (const OutputLayer& output : job_.outputs) {
      OptionLayer& merged = outputs_.emplace_back(overlay(flags_, overlay(output.layer, shared)));
      merged.options.geometries = whole.options.geometries;
      names_unit.push_back(merged.options.unit.has_value());
      fill_defaults(merged.options);
      if (config_.cut_at_zero) cut_at_zero(merged.options);
    }
    confine({"incident_angle", "tilt_angle", "sample_orientation"}, uses_grazing_unit);
    confine({"max_iter"}, [](const JobOptions& options) { return options.sigma_clip.has_value(); });
    confine({"radial_unit"}, [](const JobOptions& options) { return is_azimuth(options.unit); });
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      check(outputs_[index], job_.outputs[index].name, check_values);
      check(outputs_[index], job_.outputs[index].name, check_output);
    }
    settle_variance(whole);
    warn_of_unused(config_layer_, outputs_);
    warn_of_unused(job_.top, outputs_);
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      warn_of_unused(job_.outputs[index].layer, {&outputs_[index], 1});
      resolved_.outputs.push_back(
          {job_.outputs[index].name, outputs_[index].options, names_unit[index]});
    }
    fill_defaults(whole.options);
    resolved_.options =
        job_.outputs.front().name.empty() ? outputs_.front().options : whole.options;
    return std::move(resolved_);
  }

 private:
  void read_files() {
    if (flags_.options.job) job_ = read_job_file(*flags_.options.job);
    resolved_.job_text = job_.text;
    const JobOptions above = overlay(flags_, job_.top).options;
    if (!above.config) return;
    config_path_ = *above.config;
    config_ = read_worker_config(config_path_, above);
    resolved_.warnings = config_.warnings;
    config_layer_.options = config_.options;
    for (const Option& option : option_table()) {
      if (option.is_set_in(config_.options)) config_layer_.places[option.name] = config_path_;
    }
  }

  /// Adds to a refusal the file and line that are at fault.
  template <class Check>
  void check(const OptionLayer& layer, const std::string& output, Check checks) const {
    try {
      checks(layer.options);
    } catch (const OptionError& error) {
      const std::string where = output.empty() ? "" : fmt::format(" (output {})", output);
      for (const std::string_view name : error.options()) {
        const auto place = layer.places.find(name);
        if (place == layer.places.end()) continue;
        const std::string cause = error.worded([&](std::string_view own) {
          return find_option(own)->is_set_in(flags_.options) ? as_flag(own) : std::string(own);
        });
        const std::string message = fmt::format("{}: {}{}", place->second, cause, where);
        if (place->second == config_path_) throw Error(message);
        throw UsageError(message);
      }
      throw UsageError(error.what() + where);
    }
  }

  /// Outputs inherit these options only if they have a use for them, provided that one has.
  template <class Predicate>
  void confine(std::initializer_list<std::string_view> names, Predicate has_use) {
    if (std::ranges::none_of(outputs_, has_use, &OptionLayer::options)) return;
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      if (has_use(outputs_[index].options)) continue;
      for (const std::string_view name : names) {
        if (!job_.outputs[index].layer.places.contains(name))
          find_option(name)->unset_in(outputs_[index].options);
      }
    }
  }

  /// A variance image that no output uses is a mistake, unless a flag chose another model.
  void settle_variance(OptionLayer& whole) {
    const auto uses_it = [](const OptionLayer& output) {
      return output.options.error_model == "variance";
    };
    if (!has_variance(whole.options) || std::ranges::any_of(outputs_, uses_it)) return;
    if (!flags_.options.error_model || has_variance(flags_.options)) {
      check(outputs_.front(), "", [](const JobOptions&) {
        throw OptionError({"variance", "error_model"},
                          {Named{"variance"}, " needs ", Named{"error_model"}, " variance"});
      });
    }
    forget_variance(whole.options);
    for (OptionLayer& output : outputs_) forget_variance(output.options);
  }

  void warn_of_unused(const OptionLayer& source, std::span<const OptionLayer> outputs) {
    for (const Option& option : option_table()) {
      const auto keeps_it = [&](const OptionLayer& output) {
        return option.is_set_in(output.options);
      };
      if (option.scope != OptionScope::output || !option.is_set_in(source.options) ||
          std::ranges::any_of(outputs, keeps_it))
        continue;
      resolved_.warnings.push_back(fmt::format(
          "{}: {} is not used: options that take precedence rule it out, or change its unit",
          source.places.at(option.name), option.name));
    }
  }

  OptionLayer flags_;
  JobFile job_;
  std::string config_path_;
  WorkerConfig config_;
  OptionLayer config_layer_;
  /// Each output of the job file has a layer here, with all sources merged.
  std::vector<OptionLayer> outputs_;
  ResolvedOptions resolved_;
};

}  // namespace

ResolvedOptions resolve_options(JobOptions flags, const std::string& spare_output) {
  return Resolver(std::move(flags)).resolve(spare_output);
}

}  // namespace ringfold
