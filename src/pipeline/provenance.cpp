#include "pipeline/provenance.hpp"

#include <libdeflate.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text.hpp"
#include "options/option_table.hpp"

namespace ringfold {
namespace {

/// A fingerprint is lines of "key=value". Options that are unset have no line, so a later release
/// with more options still recognises the job.
using Fingerprint = std::map<std::string, std::string, std::less<>>;

constexpr const char* kDeviceKey = "the device";

std::string checksum(ByteView bytes) {
  return fmt::format("crc32:{:08x}", libdeflate_crc32(0, bytes.data(), bytes.size()));
}

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored).string();
}

std::string full_name(const FrameSet::Input& input) {
  return real_path(input.name.path) + input.info.name.substr(input.name.path.size());
}

/// Files that only lead to pixels are left out: an acquisition goes on adding scans to them.
std::string state_of_inputs(const FrameSet& frames) {
  std::string state;
  for (const FrameSet::Input& input : frames.inputs())
    state += input.name.image ? checksum(input.name.image->pixels)
                              : fmt::format("{} {}\n", full_name(input), input.info.frames);
  std::map<std::string, std::string> files;
  for (const auto& [path, holds_pixels] : frames.links().files) {
    struct stat status{};
    if (!holds_pixels || ::stat(path.c_str(), &status) != 0) continue;
    files[real_path(path)] =
        fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }
  for (const auto& [path, version] : files) state += fmt::format("{} {}\n", path, version);
  return checksum(view_bytes(state));
}

/// The images that a module has, by name.
std::map<std::string, ByteView> images_of(const Corrections& corrections) {
  std::map<std::string, ByteView> images{{"mask", corrections.masked},
                                         {"flat", view_bytes(corrections.flat)},
                                         {"absorption", view_bytes(corrections.absorption)},
                                         {"dark", view_bytes(corrections.dark)}};
  std::erase_if(images, [](const auto& image) { return image.second.empty(); });
  return images;
}

void add_module(const JobFacts& job, std::size_t number, Fingerprint& items) {
  const std::string whose = number == 0 ? "" : fmt::format(" of geometry {}", number + 1);
  const PoniFile& poni = job.settings.modules[number].poni;
  const auto& [frames, variances] = job.source.parts()[number];
  items["the input" + whose] = state_of_inputs(frames);
  if (variances) items["the variance" + whose] = state_of_inputs(*variances);
  items["the PONI file" + whose] = checksum(view_bytes(poni.text + poni.linked_content));
  for (const auto& [name, bytes] : images_of(job.source.modules()[number].corrections))
    items[fmt::format("the {}{}", name, whose)] = checksum(bytes);
}

void add_output(const OutputSettings& output, Fingerprint& items) {
  const std::string whose = output.name.empty() ? "" : " of " + output.name;
  if (output.options.edges)
    items["the list of edges" + whose] = checksum(view_bytes(output.binning.radial.edges));
  for (const Option& option : option_table()) {
    auto text = option.role == OptionRole::result ? option.text_in(output.options) : std::nullopt;
    if (!text) continue;
    std::ranges::replace_if(
        *text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    items[option.flag() + (option.scope == OptionScope::output ? whose : "")] = *text;
  }
}

std::string make_fingerprint(const JobFacts& job) {
  Fingerprint items{{kDeviceKey, job.device.flags()}};
  for (std::size_t i = 0; i < job.settings.modules.size(); ++i) add_module(job, i, items);
  for (const OutputSettings& output : job.settings.outputs) {
    add_output(output, items);
    if (!output.name.empty()) items["the list of outputs"] += output.name + " ";
  }
  const Scan& scan = job.source.scan();
  if (scan.monitor) items["the monitor"] = checksum(view_bytes(scan.monitor->values));
  for (const Counter& counter : scan.copied)
    items["the counter " + counter.name] = checksum(view_bytes(counter.values));
  std::string lines;
  for (const auto& [key, value] : items) lines += fmt::format("{}={}\n", key, value);
  return lines;
}

Fingerprint parse_fingerprint(const std::string& lines) {
  Fingerprint items;
  for (const std::string_view line : split_lines(lines)) {
    const std::size_t sign = line.find('=');
    if (sign != std::string_view::npos) items.emplace(line.substr(0, sign), line.substr(sign + 1));
  }
  return items;
}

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
  const Corrections& corrections = job.source.modules()[number].corrections;
  std::vector<std::string> names;
  std::vector<std::int64_t> counts;
  for (const FrameSet::Input& input : job.source.parts()[number].frames.inputs()) {
    names.push_back(full_name(input));
    counts.push_back(static_cast<std::int64_t>(input.info.frames));
  }
  fields.emplace_back("poni" + suffix, job.settings.modules[number].poni.text);
  fields.emplace_back("input_files" + suffix, names);
  fields.emplace_back("input_frames" + suffix, counts);
  fields.emplace_back(
      "masked_pixels" + suffix,
      std::ranges::count_if(corrections.masked, [](std::uint8_t pixel) { return pixel != 0; }));
  for (const auto& [name, bytes] : images_of(corrections))
    fields.emplace_back(fmt::format("{}_checksum{}", name, suffix), checksum(bytes));
}

Fields list_provenance(const JobFacts& job) {
  Fields fields{{"command", job.command}, {"device", job.device.description()}};
  if (job.settings.options.job) fields.emplace_back("job", job.settings.job_text);
  for (std::size_t i = 0; i < job.settings.modules.size(); ++i) list_module(job, i, fields);
  return fields;
}

}  // namespace

ResultDescription describe_result(const JobFacts& job) {
  const Settings& settings = job.settings;
  ResultDescription result{.rows = job.source.rows(),
                           .outputs = {},
                           .scan = job.source.scan(),
                           .stack_shape = job.reduction.stack_stats
                                              ? std::optional(job.reduction.shape())
                                              : std::nullopt,
                           .wavelength_m = settings.modules.front().poni.geometry.wavelength_m,
                           .solid_angle_applied = !settings.options.no_solid_angle,
                           .polarization_applied = settings.options.polarization.has_value(),
                           .provenance = list_provenance(job),
                           .fingerprint = make_fingerprint(job)};
  for (std::size_t i = 0; i < settings.outputs.size(); ++i) {
    const JobOptions& own = settings.outputs[i].options;
    result.outputs.push_back({settings.outputs[i].name, job.reduction.patterns[i],
                              own.normalization.value_or(1),
                              static_cast<float>(own.empty.value_or(0)), list_parameters(own)});
  }
  return result;
}

std::optional<std::string> difference(const std::string& earlier, const std::string& now,
                                      bool compare_device) {
  Fingerprint before = parse_fingerprint(earlier);
  Fingerprint after = parse_fingerprint(now);
  for (const auto& item : after) before.try_emplace(item.first, "unset");
  for (const auto& [key, value] : before) {
    const std::string& current = after.try_emplace(key, "unset").first->second;
    if (value == current || key == kDeviceKey) continue;
    if (key.starts_with("--")) return fmt::format("{} was {} and is now {}", key, value, current);
    return key + " has changed";
  }
  if (!compare_device || before[kDeviceKey] == after[kDeviceKey]) return std::nullopt;
  return fmt::format("it was begun with {}, and another device would round differently",
                     before[kDeviceKey]);
}

}  // namespace ringfold
