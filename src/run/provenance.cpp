#include "run/provenance.hpp"

#include <limits>

#include "job/options/option_table.hpp"
#include "run/fingerprint.hpp"

namespace ringfold {
namespace {

Fields list_parameters(const JobOptions& options) {
  Fields fields;
  for (const Option& option : option_table()) {
    std::visit(
        [&]<class T>(T JobOptions::* member) {
          const T& value = options.*member;
          if constexpr (std::is_same_v<T, bool>) {
            fields.emplace_back(option.name, value);
          } else if constexpr (std::is_same_v<T, std::vector<typename T::value_type>>) {
            if (!value.empty()) fields.emplace_back(option.name, value);
          } else if constexpr (std::is_same_v<T, std::optional<std::array<int, 2>>>) {
            if (value)
              fields.emplace_back(option.name, std::vector<std::int64_t>{(*value)[0], (*value)[1]});
          } else if constexpr (std::is_same_v<T, std::optional<std::array<double, 2>>>) {
            if (value) fields.emplace_back(option.name, std::vector{(*value)[0], (*value)[1]});
          } else if (value) {
            fields.emplace_back(option.name, *value);
          }
        },
        option.member);
  }
  // The names under which GSAS-II looks for them.
  if (options.polarization) fields.emplace_back("polarization_factor", *options.polarization);
  if (options.npt_azim) fields.emplace_back("azimuth_bins", *options.npt_azim);
  return fields;
}

/// The fields of the second geometry end in "_2", and so on.
void list_module(const JobFacts& job, std::size_t number, Fields& fields) {
  const std::string suffix = number == 0 ? "" : fmt::format("_{}", number + 1);
  const Calibration::Checksums& checksums = job.source.calibration()->checksums[number];
  std::vector<std::string> names;
  std::vector<std::int64_t> counts;
  for (const FrameSet::Input& input : job.source.parts()[number].frames.inputs()) {
    names.push_back(full_name(input));
    counts.push_back(static_cast<std::int64_t>(input.info.frames));
  }
  fields.emplace_back("poni" + suffix, job.settings.modules[number].poni.text);
  fields.emplace_back("input_files" + suffix, names);
  fields.emplace_back("input_frames" + suffix, counts);
  fields.emplace_back("masked_pixels" + suffix, static_cast<std::int64_t>(checksums.masked_pixels));
  for (const auto& [name, sum] : checksums.images)
    fields.emplace_back(fmt::format("{}_checksum{}", name, suffix), sum);
}

Fields list_provenance(const JobFacts& job) {
  Fields fields{{"command", job.command}, {"device", job.device.description()}};
  fields.emplace_back("missing_sources",
                      static_cast<std::int64_t>(job.source.findings().links.missing.size()));
  if (job.settings.options.job) fields.emplace_back("job", job.settings.job_text);
  for (std::size_t i = 0; i < job.settings.modules.size(); ++i) list_module(job, i, fields);
  return fields;
}

}  // namespace

ResultDescription describe_result(const JobFacts& job) {
  const Settings& settings = job.settings;
  const auto& wavelength_m = settings.modules.front().poni.geometry.wavelength_m;
  ResultDescription result{
      .rows = job.source.rows(),
      .outputs = {},
      .scan = job.source.scan(),
      .stack_shape =
          settings.options.stack_stats ? std::optional(job.plans.reduction.shape()) : std::nullopt,
      .part = job.source.part_facts(),
      .wavelength_angstrom = wavelength_m.value_or(std::numeric_limits<double>::quiet_NaN()) * 1e10,
      .solid_angle_applied = !settings.options.no_solid_angle,
      .polarization_applied = settings.options.polarization.has_value(),
      .provenance = list_provenance(job),
      .fingerprint = make_fingerprint(settings, job.source, job.device.flags()),
      .origins = job.source.origins()};
  for (std::size_t i = 0; i < settings.outputs.size(); ++i) {
    const JobOptions& own = settings.outputs[i].options;
    result.outputs.push_back({settings.outputs[i].name, job.plans.grids[i],
                              own.normalization.value_or(1),
                              static_cast<float>(own.empty.value_or(0)), list_parameters(own)});
  }
  return result;
}

}  // namespace ringfold
