#include "job/options/checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/error_model.hpp"
#include "geometry/unit.hpp"
#include "input/stream_address.hpp"
#include "job/options/negative_meanings.hpp"
#include "job/options/option_table.hpp"
#include "plan/splitting.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"
#include "result/row_factors.hpp"

namespace ringfold {
namespace {

constexpr double kFullTurnDeg = 360;

const Unit* find_unit(const std::optional<std::string>& name) {
  const auto* const unit = std::ranges::find(kUnits, name.value_or(""), &Unit::name);
  return unit == kUnits.end() ? nullptr : unit;
}

std::string put_in_words(const Wording& wording,
                         const std::function<std::string(std::string_view)>& spell) {
  std::string text;
  for (const auto& piece : wording) {
    const auto* named = std::get_if<Named>(&piece);
    text += named != nullptr ? spell(named->option) : std::get<std::string>(piece);
  }
  return text;
}

class Checker {
 public:
  explicit Checker(const JobOptions& options) : options_(options) {}

  /// Unless `holds`, refuses the option's value.
  template <class... Pieces>
  void must(std::string_view name, bool holds, const Pieces&... what) const {
    if (holds) return;
    const std::string value = find_option(name)->text_in(options_).value_or("unset");
    throw OptionError({name}, {Named{name}, " is " + value + ", but must ", what...});
  }

  template <class Number>
  void within(std::string_view name, const std::optional<Number>& value, double low,
              double high) const {
    must(name, !value || (*value >= low && *value <= high),
         fmt::format("be from {} to {}", low, high));
  }

  void finite(std::string_view name, const std::optional<double>& value) const {
    must(name, std::isfinite(value.value_or(0)), "be a finite number");
  }

  void finite(std::string_view name, const std::optional<std::array<double, 2>>& range) const {
    must(name, !range || (std::isfinite(range->front()) && std::isfinite(range->back())),
         "be two finite numbers");
  }

  template <class Table>
  void one_of(std::string_view name, const std::optional<std::string>& value,
              const Table& table) const {
    try {
      // With no subject, the refusal begins at the value.
      if (value) choose(table, *value, "");
    } catch (const UsageError& error) {
      throw OptionError({name}, {Named{name}, error.what()});
    }
  }

  /// Refuses the option, if it is set, unless `met`.
  template <class... Pieces>
  void needs(std::string_view name, bool met, const Pieces&... what) const {
    if (is_set(name) && !met) throw OptionError({name}, {Named{name}, " needs ", what...});
  }

  void excludes(std::string_view name, std::initializer_list<std::string_view> others,
                const std::string& why) const {
    for (const std::string_view other : others) {
      if (is_set(name) && is_set(other))
        throw OptionError({other, name},
                          {Named{other}, " does not go with ", Named{name}, ", " + why});
    }
  }

 private:
  [[nodiscard]] bool is_set(std::string_view name) const {
    return find_option(name)->is_set_in(options_);
  }

  const JobOptions& options_;
};

void check_binning_values(const JobOptions& options) {
  const Checker check(options);
  check.within("npt", options.npt, 1, limits::kBins);
  check.within("npt_azim", options.npt_azim, 1, limits::kBins);
  check.one_of("unit", options.unit, kUnits);
  check.one_of("unit_azim", options.unit_azim, kUnits);
  check.one_of("radial_unit", options.radial_unit, kUnits);
  check.must("radial_unit", !is_azimuth(options.radial_unit), "not be an azimuth");
  check.one_of("split", options.split, kSplits);
  check.finite("radial_range", options.radial_range);
  check.finite("azimuth_range", options.azimuth_range);
  if (const auto& range = options.radial_range)
    check.must("radial_range", range->front() < range->back(), "have LO below HI");
  check.finite("incident_angle", options.incident_angle);
  check.finite("tilt_angle", options.tilt_angle);
  check.within("sample_orientation", options.sample_orientation, 1, 8);
}

void check_estimator_values(const JobOptions& options) {
  const Checker check(options);
  check.one_of("error_model", options.error_model, kErrorModels);
  check.finite("sigma_clip", options.sigma_clip);
  check.must("sigma_clip", options.sigma_clip.value_or(0) >= 0, "not be negative");
  check.must("max_iter", options.max_iter.value_or(1) >= 1, "be at least 1");
  check.must("percentile", options.percentile.size() <= 2, "be one number or two");
  for (const double percent : options.percentile)
    check.within("percentile", std::optional(percent), 0, 100);
  check.must("percentile", std::ranges::is_sorted(options.percentile), "have the lower one first");
}

void check_sample_values(const JobOptions& options) {
  const Checker check(options);
  constexpr const char* kCounter = "a dataset, a header key or a log's column";
  check.needs("monitor", std::ranges::count(find_option("monitor")->values_in(options), "") == 0,
              kCounter);
  check.needs("copy", std::ranges::count(options.copy, "") == 0, kCounter);
  check.needs("background", options.background != "", "a result");
  for (const FactorRule& rule : kFactorRules) {
    const std::optional<std::string> text = find_option(rule.name)->text_in(options);
    if (!text || rule.name == "monitor") continue;
    check.needs(rule.name, !text->empty(), "a number or a counter");
    if (const auto number = parse_number<double>(*text))
      check.must(rule.name, rule.allows(*number), "be " + std::string(rule.wanted));
  }
  if (!options.sensor) return;
  try {
    parse_sensor(*options.sensor);
  } catch (const Error& error) {
    throw OptionError({"sensor"}, {Named{"sensor"}, std::string(": ") + error.what()});
  }
}

void check_azimuth_range(const JobOptions& options) {
  if (!options.azimuth_range) return;
  const Checker check(options);
  const auto [low, high] = *options.azimuth_range;
  if (options.unit_azim && !is_azimuth(options.unit_azim)) {
    check.must("azimuth_range", low < high, "have LO below HI in " + *options.unit_azim);
    return;
  }
  // 180 to -180 would cross the cut and end where it began.
  check.must("azimuth_range", low != high && low - high != kFullTurnDeg, "not end where it begins");
  check.must("azimuth_range",
             std::abs(high - low) <= kFullTurnDeg * (1 + std::numeric_limits<double>::epsilon()),
             "span at most 360 degrees");
}

void check_stream_job(const JobOptions& options) {
  const Checker check(options);
  const auto is_one_stream = [](const std::vector<std::string>& inputs) {
    return inputs.size() == 1 && names_stream(inputs.front());
  };
  if (options.geometries.empty()
          ? !is_one_stream(options.inputs)
          : !std::ranges::all_of(options.geometries, is_one_stream, &GeometryOptions::inputs))
    fail<UsageError>("a stream cannot be joined with other inputs, but each geometry may have one");
  for (const std::string_view name : {"shard", "dry_run", "detector"})
    check.needs(name, false, "files as the input");
  check.excludes("raw", {"no_raw"}, "which says where to save the frames");
  check.needs("raw", options.raw != "", "a file or a folder");
  check.needs("relay", options.geometries.size() < 2, "a job with one geometry");
  for (const std::string_view name : {"frames", "stack_stats"})
    check.excludes(name, {"no_raw"}, "which reads the frames when their series has ended");
}

}  // namespace

bool has_stream_input(const JobOptions& options) {
  return std::ranges::any_of(options.inputs, names_stream) ||
         std::ranges::any_of(options.geometries, [](const GeometryOptions& geometry) {
           return std::ranges::any_of(geometry.inputs, names_stream);
         });
}

std::string as_flag(std::string_view option) { return find_option(option)->flag(); }

OptionError::OptionError(std::vector<std::string_view> options, Wording wording)
    : UsageError(put_in_words(wording, as_flag)),
      options_(std::move(options)),
      wording_(std::move(wording)) {}

std::string OptionError::worded(const std::function<std::string(std::string_view)>& spell) const {
  return put_in_words(wording_, spell);
}

bool is_azimuth(const std::optional<std::string>& unit) {
  const Unit* found = find_unit(unit);
  return found != nullptr && found->kind == UnitKind::azimuth;
}

bool uses_grazing_unit(const JobOptions& options) {
  return std::ranges::any_of(std::array{options.unit, options.unit_azim, options.radial_unit},
                             [](const auto& name) {
                               const Unit* unit = find_unit(name);
                               return unit != nullptr && unit->grazing;
                             });
}

void check_values(const JobOptions& options) {
  check_binning_values(options);
  check_estimator_values(options);
  const Checker check(options);
  check.within("polarization", options.polarization, -1, 1);
  check.finite("polarization_offset", options.polarization_offset);
  check.finite("normalization", options.normalization);
  check.must("normalization", options.normalization != 0.0, "not be 0");
  check.finite("dummy", options.dummy);
  check.one_of("negatives", options.negatives, kNegativeMeanings);
  check.finite("delta_dummy", options.delta_dummy);
  check.must("delta_dummy", options.delta_dummy.value_or(0) >= 0, "not be negative");
  check.finite("invalid_below", options.invalid_below);
  check.finite("invalid_above", options.invalid_above);
  check.must("sum", options.sum.value_or(1) >= 1, "be at least 1");
  check.must("channel", options.channel.value_or(0) >= 0, "count from 0");
  check.must("map", !options.map || std::ranges::min(*options.map) >= 1, "be at least 1 by 1");
  check.within("threads", options.threads, 1, limits::kThreads);
  check.must("idle_timeout", options.idle_timeout.value_or(1) > 0, "be above 0");
  check.needs("detector", options.detector != "", "a name");
  check_sample_values(options);
}

void check_job(const JobOptions& options) {
  const Checker check(options);
  check.needs("polarization_offset", options.polarization.has_value(), Named{"polarization"});
  check.needs("background_scale", options.background.has_value(), Named{"background"});
  if (options.map_auto) {
    check.must("map", !options.map, "not have a shape too");
    check.needs("map", options.copy.size() >= 2, "two motors for 'auto'; give each with ",
                Named{"copy"});
    check.excludes("map", {"zigzag"}, "which is 'auto' and finds the directions by itself");
  }
  if (has_stream_input(options)) {
    check_stream_job(options);
  } else {
    check.needs("idle_timeout", options.follow, Named{"follow"});
    for (const std::string_view name : {"raw", "no_raw", "relay"})
      check.needs(name, false, "a stream as the input, such as dectris://HOST");
  }
  check.excludes("follow", {"frames", "shard"}, "for which the number of frames is not known");
  check.excludes("dry_run", {"follow", "report"}, "which only lists the work");
  check.needs("detector", options.geometries.empty(), "a job with one geometry");
  check.needs("delta_dummy", options.dummy.has_value(), Named{"dummy"});
  const auto has_mask = [](const GeometryOptions& geometry) { return geometry.mask.has_value(); };
  for (const std::string_view name : {"invert_mask", "flip_mask"})
    check.needs(name, options.mask || std::ranges::any_of(options.geometries, has_mask),
                Named{"mask"});
  if (options.invalid_below && options.invalid_above &&
      *options.invalid_below > *options.invalid_above) {
    throw OptionError({"invalid_below", "invalid_above"},
                      {Named{"invalid_below"}, " is higher than ", Named{"invalid_above"},
                       ", which leaves no valid value"});
  }
}

void check_output(const JobOptions& options) {
  const Checker check(options);
  const bool profile = is_azimuth(options.unit);
  if (profile) {
    check.excludes("unit", {"npt_azim", "unit_azim", "log_bins", "edges"},
                   "which asks for an azimuthal profile");
    check.needs("radial_range", options.radial_unit.has_value(), Named{"radial_unit"}, ", since ",
                Named{"unit"}, " is an azimuth");
  }
  check.needs("radial_unit", profile, "an azimuth as ", Named{"unit"}, ": chi_deg or chi_rad");
  check.excludes("edges", {"npt", "radial_range", "log_bins"}, "which sets the radial bins");
  if (options.log_bins && options.radial_range)
    check.must("radial_range", options.radial_range->front() > 0, "begin above 0 for ",
               Named{"log_bins"});
  check_azimuth_range(options);
  const auto bins = static_cast<std::size_t>(options.npt.value_or(1)) *
                    static_cast<std::size_t>(options.npt_azim.value_or(1));
  if (bins > limits::kBins) {
    throw OptionError({"npt_azim", "npt"},
                      {Named{"npt"}, " times ", Named{"npt_azim"},
                       fmt::format(" is {}, but must be at most {}", bins, limits::kBins)});
  }
  for (const std::string_view name : {"incident_angle", "tilt_angle", "sample_orientation"})
    check.needs(name, uses_grazing_unit(options), "a grazing-incidence unit, such as qip_nm^-1");

  check.excludes("sigma_clip", {"percentile"}, "which rejects outliers in another way");
  check.needs("max_iter", options.sigma_clip.has_value(), Named{"sigma_clip"});
  const auto has_variance = [](const GeometryOptions& geometry) {
    return geometry.variance.has_value();
  };
  const bool variance_known = options.geometries.empty()
                                  ? options.variance.has_value()
                                  : std::ranges::all_of(options.geometries, has_variance);
  if (options.error_model == "variance" && !variance_known) {
    throw OptionError({"error_model"}, {Named{"error_model"}, " variance needs ", Named{"variance"},
                                        options.geometries.empty() ? "" : " for every geometry"});
  }
}

}  // namespace ringfold
