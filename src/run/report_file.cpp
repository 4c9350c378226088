#include "run/report_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/limits.hpp"
#include "ringfold/version.hpp"
#include "run/energy_json.hpp"

namespace ringfold {
namespace {

/// getrusage would also count what the parent process held when it forked this one.
std::size_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::size_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kib;
  }
  return kib << 10;
}

}  // namespace

void check_report_path(const std::string& path, std::string_view key) {
  const bool exists = identify(path).has_value();
  const std::string writable =
      exists ? path : std::filesystem::absolute(path).parent_path().string();
  if (::access(writable.c_str(), W_OK) != 0) fail("{}: cannot write: {}", path, errno_text(errno));
  if (!exists) return;
  const std::uint64_t size = File::open_input(path).size_bytes();
  if (size == 0) return;
  if (size > limits::kTextFileBytes ||
      read_text_file(path, "a report").find(key) == std::string::npos) {
    fail("{}: exists already and is not a report, so it is never replaced; choose another name",
         path);
  }
}

std::string_view name_of(ScanState state) {
  return kScanStateNames.at(static_cast<std::size_t>(state));
}

std::string report_as_json(const JobReport& report, std::span<const EnergyReading> energy) {
  const auto energy_of = [&](bool gpus) {
    return energy_as_json(add_up_energy(energy, gpus, report.integrated, report.seconds));
  };
  nlohmann::ordered_json json{
      {kReportKey, 1},
      {"version", version()},
      {"frames", report.frames},
      {"done", report.done},
      {"missing", report.missing},
      {"damaged", report.damaged},
      {"faults", report.faults},
      {"interrupted", report.interrupted},
      {"integrated", report.integrated},
      {"device", report.device},
      {"threads", report.threads},
      {"setup_seconds", report.setup_seconds},
      {"seconds", report.seconds},
      {"frames_per_second", report.frames_per_second()},
      {"stage_seconds", report.stage_seconds},
      {"limit", report.limit},
      {"peak_memory_bytes", peak_memory_bytes()},
      {"energy", {{"cpu", energy_of(false)}, {"gpu", energy_of(true)}}},
  };
  for (const ScanReport& scan : report.scans) {
    json["scans"].push_back({{"input", scan.input},
                             {"output", scan.output},
                             {"state", name_of(scan.state)},
                             {"error", scan.error},
                             {"frames", scan.frames},
                             {"done", scan.done},
                             {"missing", scan.missing},
                             {"damaged", scan.damaged},
                             {"faults", scan.faults}});
  }
  // File names need not be UTF-8.
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace ringfold
