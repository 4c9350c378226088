#include "job/settings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "export/text_formats.hpp"
#include "job/options/negative_meanings.hpp"
#include "job/options/option_table.hpp"
#include "job/options/resolve.hpp"
#include "platform/file.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

double radians(std::optional<double> degrees) {
  return degrees.value_or(0) * std::numbers::pi / 180;
}

std::vector<double> edges_of(const std::string& name, const Attachments& attachments) {
  if (!attachments.images.contains(name)) return read_edges(name);
  std::vector<double> edges;
  attachments.images.at(name)->for_each(
      [&](std::size_t, auto edge) { edges.push_back(static_cast<double>(edge)); });
  if (edges.size() < 2 ||
      !std::ranges::all_of(edges, [](double edge) { return std::isfinite(edge); }) ||
      std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    fail<UsageError>("{}: the edges must be two or more finite numbers that ascend", name);
  }
  return edges;
}

Binning binning_of(const JobOptions& options, const Attachments& attachments) {
  const auto unit = [](const std::optional<std::string>& name, const char* fallback) {
    return choose(kUnits, name.value_or(fallback), "the unit");
  };
  const auto interval = [](const std::optional<std::array<double, 2>>& range) {
    return range ? std::optional(Interval{(*range)[0], (*range)[1]}) : std::nullopt;
  };
  const auto count = [](std::optional<int> bins) {
    return static_cast<std::size_t>(bins.value_or(1));
  };
  Binning binning{.radial = {unit(options.unit, ""), count(options.npt),
                             interval(options.radial_range), options.log_bins},
                  .split = choose(kSplits, options.split.value_or(""), "--split").value,
                  .form = options.npt_azim ? Form::cake : Form::curve,
                  .azimuthal = {unit(options.unit_azim, "chi_deg"), count(options.npt_azim),
                                interval(options.azimuth_range)},
                  .incidence = {radians(options.incident_angle), radians(options.tilt_angle),
                                options.sample_orientation.value_or(1)}};
  if (options.edges) binning.radial.edges = edges_of(*options.edges, attachments);
  binning.fills_missing_wedge = attachments.as_pyfai;
  binning.spans_masked_pixels = attachments.spans_masked_pixels;
  if (binning.radial.unit.kind == UnitKind::azimuth) {
    binning.form = Form::profile;
    binning.azimuthal.unit =
        std::exchange(binning.radial.unit, unit(options.radial_unit, "2th_rad"));
    binning.azimuthal.bins = std::exchange(binning.radial.bins, 1);
  }
  return binning;
}

Statistic statistic_of(const JobOptions& options, bool as_pyfai) {
  Statistic statistic{
      choose(kErrorModels, options.error_model.value_or(""), "--error-model").value};
  statistic.as_pyfai = as_pyfai || statistic.error_model == ErrorModel::poisson_pyfai;
  if (options.sigma_clip) {
    statistic.rejection = Rejection::clipping;
    statistic.threshold = *options.sigma_clip;
    statistic.most_iterations = static_cast<std::uint32_t>(options.max_iter.value_or(0));
  } else if (!options.percentile.empty()) {
    statistic.rejection = Rejection::quantiles;
    statistic.low_quantile = options.percentile.front() / 100;
    statistic.high_quantile = options.percentile.back() / 100;
    statistic.quantile_variance_factor =
        std::pow(quantile_error_factor(statistic.low_quantile, statistic.high_quantile), 2);
  }
  return statistic;
}

/// Refuses, before any work, a job whose result the text format cannot hold.
void check_text_output(const std::string& name, const TextFormat& format,
                       const ResolvedOptions& resolved) {
  for (const char* lost : {"shard", "map", "copy", "stack_stats", "output_template"}) {
    if (const Option* option = find_option(lost); option->is_set_in(resolved.options))
      fail<UsageError>(
          "{}: is a text pattern, which does not go with {}; write an HDF5 result, and export that",
          name, option->flag());
  }
  for (const OutputOptions& output : resolved.outputs) {
    const JobOptions& own = output.options;
    if (const auto why = obstacle_to(format, own.unit.value_or(""), output.names_unit,
                                     own.error_model != "none"))
      fail<UsageError>("{}: {}", name, *why);
  }
}

ModuleSettings module_of(const GeometryOptions& files, const ResolvedOptions& resolved,
                         const Attachments& attachments) {
  const JobOptions& options = resolved.options;
  ModuleSettings module{files, {}, {}, resolved.flats, resolved.darks};
  module.poni = files.poni ? attachments.poni(*files.poni)
                           : parse_poni(resolved.poni_text,
                                        options.config.value_or("") + " (its geometry)", true);
  if (!options.no_geometry_check && !attachments.as_pyfai) check_units(module.poni);
  const Detector& detector = module.poni.geometry.detector;
  module.invalid_pixels = {
      .markers = detector.markers,
      .dummy = options.dummy ? options.dummy : detector.dummy,
      .delta_dummy = options.dummy ? options.delta_dummy.value_or(0) : detector.delta_dummy,
      .below = options.invalid_below,
      .above = options.invalid_above,
      .negatives = options.negatives
                       ? choose(kNegativeMeanings, *options.negatives, "--negatives").value
                       : Negatives::watched,
      .as_pyfai = attachments.as_pyfai,
      .counts_markers = attachments.counts_markers};
  if (files.mask == options.mask) module.masks = options.more_masks;
  if (files.mask) module.masks.insert(module.masks.begin(), *files.mask);
  if (files.flat) module.flats = {*files.flat};
  if (files.dark) module.darks = {*files.dark};
  return module;
}

Shard parse_shard(const std::string& text) {
  const auto words = split(text, '/');
  const auto index = words.size() == 2 ? parse_number<std::size_t>(words[0]) : std::nullopt;
  const auto count = words.size() == 2 ? parse_number<std::size_t>(words[1]) : std::nullopt;
  if (!index || !count || *index >= *count || *count > limits::kFrames)
    fail<UsageError>("--shard is '{}', but must be I/N with I from 0 to N-1", excerpt(text));
  return {*index, *count};
}

}  // namespace

FrameSetOptions frame_set_options(const JobOptions& options) {
  return {.channel = options.channel ? std::optional<std::size_t>(*options.channel) : std::nullopt,
          .heeds_detector = !options.no_detector_mask,
          .finds_series_gaps = !options.no_series_gaps,
          .threads = options.threads ? std::optional<std::size_t>(*options.threads) : std::nullopt};
}

Correlation correlation_of(const Plan& plan, const OutputSettings& output, std::size_t threads) {
  return output.statistic.has_errors() && output.binning.split != Split::no
             ? correlate_bins(plan, threads)
             : Correlation();
}

std::vector<InputName> side_images(const Settings& settings, const ModuleSettings& module) {
  std::vector<std::string> names = module.flats;
  names.insert(names.end(), module.darks.begin(), module.darks.end());
  names.insert(names.end(), module.masks.begin(), module.masks.end());
  for (const auto& name : {module.files.absorption, module.files.variance}) {
    if (name) names.push_back(*name);
  }
  std::vector<InputName> images;
  for (const std::string& name : names)
    std::ranges::move(settings.attachments.stack(name), std::back_inserter(images));
  return images;
}

std::vector<double> read_edges(const std::string& path) {
  const std::string text = decode_text(read_text_file(path, "a list of bin edges"));
  std::vector<double> edges;
  std::size_t line_number = 0;
  for (const std::string_view whole_line : split_lines(text)) {
    ++line_number;
    std::string line(whole_line.substr(0, whole_line.find('#')));
    std::ranges::replace(line, '\t', ' ');
    for (const std::string_view word : split(line, ' ')) {
      if (trim(word).empty()) continue;
      const std::optional<double> edge = parse_number<double>(trim(word));
      if (!edge || !std::isfinite(*edge)) {
        fail(
            "{}, line {}: '{}' is not a number (bin edges are text, with white space between them)",
            path, line_number, excerpt(word));
      }
      if (!edges.empty() && *edge <= edges.back())
        fail("{}, line {}: the edges must ascend, but {} follows {}", path, line_number, *edge,
             edges.back());
      edges.push_back(*edge);
    }
  }
  if (edges.size() < 2)
    fail("{}: holds {}, and a bin needs two", path, count_of(edges.size(), "edge"));
  return edges;
}

Settings read_settings(JobOptions options, Attachments attachments) {
  const ResolvedOptions resolved = resolve_options(std::move(options), attachments.spare_output);
  Settings settings;
  settings.attachments = std::move(attachments);
  const JobOptions& job = settings.options = resolved.options;
  settings.output = job.output.value_or("");
  settings.job_text = resolved.job_text;
  settings.warnings = resolved.warnings;
  if (job.frames) settings.frames = FrameList(*job.frames);
  settings.frames_per_row = static_cast<std::size_t>(job.sum.value_or(1));
  if (job.shard) settings.shard = parse_shard(*job.shard);
  settings.device = parse_device_request(job.device.value_or(""), job.simd.value_or(""));
  for (const auto& [name, own, names_unit] : resolved.outputs)
    settings.outputs.push_back({name, own, binning_of(own, settings.attachments),
                                statistic_of(own, settings.attachments.as_pyfai), names_unit});
  if (const TextFormat* format = format_named_by(settings.output)) {
    check_text_output(settings.output, *format, resolved);
    settings.text_output = settings.output;
    settings.output += ".work.h5";
  }

  std::vector<GeometryOptions> geometries = job.geometries;
  if (geometries.empty())
    geometries = {
        {job.inputs, job.poni, job.mask, job.flat, job.dark, job.absorption, job.variance}};
  for (const GeometryOptions& files : geometries) {
    const ModuleSettings& module =
        settings.modules.emplace_back(module_of(files, resolved, settings.attachments));
    std::ranges::copy(module.poni.warnings, std::back_inserter(settings.warnings));
  }
  return settings;
}

}  // namespace ringfold
