#include "run/fingerprint.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "job/options/option_table.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

using Fingerprint = std::map<std::string, std::string, std::less<>>;

constexpr const char* kDeviceKey = "the device";
constexpr const char* kShardKey = "--shard";
constexpr const char* kGrowing = "growing";
/// Its value goes up with each release in which the same job gives other numbers.
constexpr const char* kMeaningsKey = "the meanings";
constexpr const char* kMeanings = "2";

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored).string();
}

/// Files that only lead to pixels are left out: an acquisition goes on adding scans to them.
std::string state_of_inputs(const FrameSet& frames) {
  if (frames.growing()) return kGrowing;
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

void add_module(const RowSource& source, std::size_t number, Fingerprint& items) {
  const std::string whose = number == 0 ? "" : fmt::format(" of geometry {}", number + 1);
  const auto& [frames, variances] = source.parts()[number];
  const Calibration::Checksums& checksums = source.calibration()->checksums[number];
  items["the input" + whose] = state_of_inputs(frames);
  if (variances)
    items["the variance" + whose] = frames.growing() ? kGrowing : state_of_inputs(*variances);
  items["the PONI file" + whose] = checksums.poni;
  for (const auto& [name, sum] : checksums.images)
    items[fmt::format("the {}{}", name, whose)] = sum;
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

std::string join_lines(const Fingerprint& items) {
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

void erase_keys(Fingerprint& items, std::initializer_list<const char*> beginnings) {
  std::erase_if(items, [&](const auto& item) {
    return std::ranges::any_of(beginnings,
                               [&](const char* key) { return item.first.starts_with(key); });
  });
}

void erase_what_grows(Fingerprint& items) {
  // A later input may also have added to the mask.
  erase_keys(items, {"the input", "the variance", "the monitor", "the counter", "the mask"});
}

}  // namespace

std::string full_name(const FrameSet::Input& input) {
  return real_path(input.name.path) + input.info.name.substr(input.name.path.size());
}

std::string make_fingerprint(const Settings& settings, const RowSource& source,
                             const std::string& device_flags) {
  Fingerprint items{{kDeviceKey, device_flags}, {kMeaningsKey, kMeanings}};
  for (std::size_t i = 0; i < settings.modules.size(); ++i) add_module(source, i, items);
  for (const OutputSettings& output : settings.outputs) {
    add_output(output, items);
    if (!output.name.empty()) items["the list of outputs"] += output.name + " ";
  }
  if (const auto& shard = settings.shard)
    items[kShardKey] = fmt::format("{}/{}", shard->index, shard->count);
  const Scan& scan = source.whole_scan();
  if (scan.monitor) items["the monitor"] = checksum(view_bytes(scan.monitor->values));
  for (const Counter& counter : scan.copied)
    items["the counter " + counter.name] = checksum(view_bytes(counter.values));
  return join_lines(items);
}

std::string whole_fingerprint(const std::string& fingerprint) {
  Fingerprint items = parse_fingerprint(fingerprint);
  items.erase(kShardKey);
  return join_lines(items);
}

bool is_provisional(const std::string& fingerprint) {
  return parse_fingerprint(fingerprint)["the input"] == kGrowing;
}

bool has_other_meanings(const std::string& fingerprint) {
  return parse_fingerprint(fingerprint)[kMeaningsKey] != kMeanings;
}

std::string with_present_meanings(const std::string& fingerprint) {
  Fingerprint items = parse_fingerprint(fingerprint);
  items[kMeaningsKey] = kMeanings;
  return join_lines(items);
}

bool is_same_request(const std::string& earlier, const std::string& now) {
  const auto request_of = [&](const std::string& fingerprint) {
    Fingerprint items = parse_fingerprint(fingerprint);
    erase_what_grows(items);
    erase_keys(items, {kDeviceKey, kMeaningsKey});
    // Another release may make other images of the same files.
    if (has_other_meanings(earlier))
      erase_keys(items, {"the flat", "the dark", "the absorption", "the PONI file"});
    return items;
  };
  return request_of(earlier) == request_of(now);
}

std::optional<std::string> difference(const std::string& earlier, const std::string& now,
                                      bool compare_device) {
  Fingerprint before = parse_fingerprint(earlier);
  Fingerprint after = parse_fingerprint(now);
  if (before[kMeaningsKey] != after[kMeaningsKey])
    return "another release made it, in which the numbers have other meanings";
  if (is_provisional(earlier) || is_provisional(now)) {
    erase_what_grows(before);
    erase_what_grows(after);
  }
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
