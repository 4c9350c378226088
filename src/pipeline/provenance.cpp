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
    state += fmt::format("{} {}\n", full_name(input), input.info.frames);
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

std::string make_fingerprint(const JobFacts& job) {
  Fingerprint items{{"the input", state_of_inputs(job.frames)},
                    {"the PONI file", checksum(view_bytes(job.settings.poni.text))},
                    {"the mask", checksum(job.corrections.masked)},
                    {kDeviceKey, job.device.flags()}};
  if (!job.corrections.flat.empty()) items["the flat"] = checksum(view_bytes(job.corrections.flat));
  if (!job.corrections.dark.empty()) items["the dark"] = checksum(view_bytes(job.corrections.dark));
  for (const Option& option : option_table()) {
    if (option.role != OptionRole::result) continue;
    if (const auto text = option.text_in(job.settings.options)) items[option.flag()] = *text;
  }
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
  // The name under which GSAS-II looks for it.
  if (options.polarization) fields.emplace_back("polarization_factor", *options.polarization);
  return fields;
}

Fields list_provenance(const JobFacts& job) {
  std::vector<std::string> names;
  std::vector<std::int64_t> counts;
  for (const FrameSet::Input& input : job.frames.inputs()) {
    names.push_back(full_name(input));
    counts.push_back(static_cast<std::int64_t>(input.info.frames));
  }
  const auto excluded =
      std::ranges::count_if(job.corrections.masked, [](std::uint8_t pixel) { return pixel != 0; });
  Fields fields{{"command", job.command},
                {"device", job.device.description()},
                {"poni", job.settings.poni.text},
                {"input_files", names},
                {"input_frames", counts},
                {"mask_checksum", checksum(job.corrections.masked)},
                {"masked_pixels", static_cast<std::int64_t>(excluded)}};
  if (!job.corrections.flat.empty())
    fields.emplace_back("flat_checksum", checksum(view_bytes(job.corrections.flat)));
  if (!job.corrections.dark.empty())
    fields.emplace_back("dark_checksum", checksum(view_bytes(job.corrections.dark)));
  return fields;
}

}  // namespace

ResultDescription describe_result(const JobFacts& job) {
  const Settings& settings = job.settings;
  const bool one_whole_scan =
      job.frames.inputs().size() == 1 && job.selection.count == job.frames.size();
  return {.frames = job.selection.count,
          .scan_shape = one_whole_scan ? job.frames.inputs().front().info.scan_shape
                                       : std::vector<std::size_t>{},
          .unit = settings.binning.unit,
          .wavelength_m = settings.poni.geometry.wavelength_m,
          .has_errors = settings.error_model != ErrorModel::none,
          .solid_angle_applied = !settings.options.no_solid_angle,
          .polarization_applied = settings.options.polarization.has_value(),
          .provenance = list_provenance(job),
          .parameters = list_parameters(settings.options),
          .fingerprint = make_fingerprint(job)};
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
