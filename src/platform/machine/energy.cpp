#include "platform/machine/energy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace ringfold {
namespace {

/// This spans ten steps of a counter. NVML's moves up to 0.1 s apart, and RAPL's each millisecond.
constexpr double kShortestGpuSeconds = 1;
constexpr double kShortestCpuSeconds = 0.01;
/// By this share, the span of a reading may differ from that of the work.
constexpr double kSpanTolerance = 0.1;

EnergyUse not_measured(const std::string& reason) {
  return {std::nullopt, 0, std::nullopt, "not measured: " + reason};
}

}  // namespace

std::optional<EnergyUse> add_up_energy(std::span<const EnergyReading> readings, bool of_gpus,
                                       std::size_t frames, double seconds) {
  std::map<std::string, const EnergyReading*> longest;
  for (const EnergyReading& reading : readings) {
    if (reading.of_gpu != of_gpus) continue;
    const EnergyReading*& kept = longest[reading.counter];
    if (kept == nullptr || reading.seconds > kept->seconds) kept = &reading;
  }
  if (longest.empty()) return std::nullopt;

  const double shortest_seconds = of_gpus ? kShortestGpuSeconds : kShortestCpuSeconds;
  EnergyUse use;
  double joules = 0;
  bool spans_the_work = true;
  for (const auto& [counter, reading] : longest) {
    if (reading->seconds == 0) return not_measured(reading->note);
    if (reading->seconds < shortest_seconds)
      return not_measured(fmt::format("the counter needs at least {} s", shortest_seconds));
    // Some virtual machines show a counter that stands still.
    if (reading->joules <= 0) return not_measured("the counter did not move");
    joules += reading->joules;
    use.seconds = std::max(use.seconds, reading->seconds);
    if (use.note.find(reading->note) == std::string::npos)
      use.note += (use.note.empty() ? "" : "; ") + reading->note;
    spans_the_work &= std::abs(reading->seconds - seconds) <= kSpanTolerance * seconds;
  }
  use.joules = joules;
  if (frames > 0 && spans_the_work) {
    use.joules_per_frame = joules / static_cast<double>(frames);
  } else if (frames > 0) {
    use.note += fmt::format("; not divided by the frames, which took {:.3g} s", seconds);
  }
  return use;
}

}  // namespace ringfold
