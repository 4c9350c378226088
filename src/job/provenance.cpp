#include "job/provenance.hpp"

#include <algorithm>
#include <limits>

#include "job/options/option_table.hpp"
#include "platform/text.hpp"

namespace ringfold {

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
    if (option.more != nullptr && !(options.*option.more).empty())
      fields.emplace_back(fmt::format("more_{}s", option.name), options.*option.more);
    if (option.automatic != nullptr && options.*option.automatic)
      fields.emplace_back(option.name, std::string(kAutomatic));
  }
  // GSAS-II looks for these two under other names.
  if (options.polarization) fields.emplace_back("polarization_factor", *options.polarization);
  if (options.npt_azim) fields.emplace_back("azimuth_bins", *options.npt_azim);
  return fields;
}

namespace {

void record_geometry(const PoniFile& poni, const Calibration& calibration, std::size_t geometry,
                     ResultDescription& description) {
  const Calibration::Checksums& checksums = calibration.checksums[geometry];
  const std::optional<Sensor>& sensor = calibration.modules[geometry].corrections.sensor;
  Fields& fields = description.provenance;
  fields.emplace_back(field_of_geometry("poni", geometry), poni.text);
  const Shape shape = calibration.modules[geometry].shape;
  fields.emplace_back(
      field_of_geometry("frame_shape", geometry),
      std::vector{static_cast<std::int64_t>(shape.rows), static_cast<std::int64_t>(shape.columns)});
  fields.emplace_back(field_of_geometry("masked_pixels", geometry),
                      static_cast<std::int64_t>(checksums.masked_pixels));
  const std::string whose = Fingerprint::of_geometry(geometry);
  if (sensor) {
    fields.emplace_back(field_of_geometry("sensor", geometry), to_string(*sensor));
    description.fingerprint.set(Fingerprint::Subject::option, to_string(*sensor), "sensor" + whose);
  }
  description.fingerprint.set(Fingerprint::Subject::poni, checksums.poni, whose);
  for (const auto& [name, subject, sum] : checksums.images) {
    fields.emplace_back(field_of_geometry(fmt::format("{}_checksum", name), geometry), sum);
    description.fingerprint.set(subject, sum, whose);
  }
}

void fingerprint_output(const OutputSettings& output, Fingerprint& fingerprint) {
  const std::string whose = output.name.empty() ? "" : " of " + output.name;
  if (output.options.edges) {
    fingerprint.set(Fingerprint::Subject::edges, checksum(view_bytes(output.binning.radial.edges)),
                    whose);
  }
  for (const Option& option : option_table()) {
    std::optional<std::string> text = option.text_in(output.options);
    // Files and counters are compared by their content, and the sensor however it was asked for.
    const bool is_number = text && option.takes_number_as_text() && parse_number<double>(*text);
    if (!text || (option.role != OptionRole::result && !is_number)) continue;
    if (is_number) text = fmt::format("{}", parse_number<double>(*text).value_or(0));
    std::ranges::replace_if(
        *text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    std::string name(option.name);
    std::ranges::replace(name, '_', '-');
    fingerprint.set(Fingerprint::Subject::option, *text,
                    option.scope == OptionScope::output ? name + whose : name);
  }
}

}  // namespace

ResultDescription describe_job(const Settings& settings, const Calibration& calibration) {
  ResultDescription description;
  const auto& wavelength_m = settings.modules.front().poni.geometry.wavelength_m;
  description.wavelength_angstrom =
      wavelength_m.value_or(std::numeric_limits<double>::quiet_NaN()) * 1e10;
  description.solid_angle_applied = !settings.options.no_solid_angle;
  description.polarization_applied = settings.options.polarization.has_value();
  if (settings.options.job) description.provenance.emplace_back("job", settings.job_text);
  Fingerprint& fingerprint = description.fingerprint = Fingerprint().with_present_meanings();
  for (std::size_t i = 0; i < settings.modules.size(); ++i)
    record_geometry(settings.modules[i].poni, calibration, i, description);

  std::string names;
  for (const OutputSettings& output : settings.outputs) {
    OutputDescription& own = description.outputs.emplace_back();
    own.name = output.name;
    own.has_errors = output.statistic.has_errors();
    own.normalization = output.options.normalization.value_or(1);
    own.empty = static_cast<float>(output.options.empty.value_or(0));
    own.parameters = list_parameters(output.options);
    own.splits_pixels = output.binning.split != Split::no;
    fingerprint_output(output, fingerprint);
    if (!calibration.backgrounds.empty()) {
      own.background = calibration.backgrounds[description.outputs.size() - 1].mean;
      fingerprint.set(Fingerprint::Subject::background,
                      checksum(view_bytes(own.background.intensity)) +
                          checksum(view_bytes(own.background.sigma)),
                      output.name.empty() ? "" : " of " + output.name);
    }
    if (!output.name.empty()) names += output.name + " ";
  }
  if (!names.empty()) fingerprint.set(Fingerprint::Subject::outputs, names);
  if (const auto& shard = settings.shard) {
    fingerprint.set(Fingerprint::Subject::option, fmt::format("{}/{}", shard->index, shard->count),
                    "shard");
  }
  return description;
}

}  // namespace ringfold
