// The sentence that a profile ends with.
#include <fmt/format.h>

#include "run/summary.hpp"
#include "tools/profile/profile.hpp"

namespace ringfold::profile {
namespace {

/// Rates that differ by less than this factor may differ by chance.
constexpr double kClearFactor = 1.25;

constexpr const char* kRepacking = "repacking the frames with 'ringfold compress'";

bool clearly_above(const Rate& faster, const Rate& slower) {
  return faster.measured() && slower.measured() &&
         faster.frames_per_second() > kClearFactor * slower.frames_per_second();
}

std::string rate_of(const Rate& rate) { return format_rate(rate.frames_per_second()); }

std::string_view culprit(Stage stage) {
  if (stage == Stage::link) return "the link to the GPU";
  return stage == Stage::gpu ? "the work on the GPU" : name_of(stage);
}

/// Tells whether the last threads that were added gave at least a quarter of their share.
bool still_scales(const DeviceProfile& device) {
  if (device.scaling.size() < 2) return true;
  const Rate& fewer = device.scaling[device.scaling.size() - 2];
  const Rate& all = device.whole();
  const double ideal_gain = static_cast<double>(all.threads) / static_cast<double>(fewer.threads);
  return all.frames_per_second() > fewer.frames_per_second() * (1 + (ideal_gain - 1) / 4);
}

/// Advises on a stage that the host's threads share.
std::string more_hands(const Profile& profile, const DeviceProfile& device) {
  const bool gpu_helps = !device.is_gpu && !profile.composite && device.limit != Stage::reading;
  const char* or_gpu = gpu_helps ? " or a GPU" : "";
  if (!still_scales(device))
    return fmt::format("more threads gained little, so more machines (--shard){}", or_gpu);
  if (device.is_gpu) return "faster cores and memory";
  return fmt::format("more {}{}",
                     device.whole().threads < profile.available_threads ? "--threads" : "cores",
                     or_gpu);
}

std::string remedy(const Profile& profile, const DeviceProfile& device) {
  for (const DeviceProfile& other : profile.devices) {
    if (!other.is_gpu && clearly_above(other.whole(), device.whole()))
      return fmt::format("--device cpu, which reached {} frames/s,", rate_of(other.whole()));
  }
  switch (device.limit) {
    case Stage::listing:
      return profile.route == Route::direct ? "fewer files, or several processes (--shard),"
                                            : kRepacking;
    case Stage::decoding:
      if (profile.route != Route::direct && !profile.composite) return kRepacking;
      break;
    case Stage::link:
      if (profile.route != Route::direct && !profile.composite) return kRepacking;
      return "a faster PCIe slot or a second GPU";
    case Stage::gpu: return "a faster or a second GPU";
    case Stage::writing:
      return fmt::format("fewer bins, or faster storage for the result than {},", profile.scratch);
    case Stage::reading:
    case Stage::integrating: break;
  }
  return more_hands(profile, device);
}

std::string storage_remedy(const Profile& profile, const DeviceProfile& device) {
  const Rate& alone = profile.ways.front().stored;
  // A worker does not compute while it waits, so a few fall short of the storage.
  if (!device.is_gpu && clearly_above(alone, device.from_storage)) {
    return fmt::format("the storage alone gave {}, so more --threads, to wait side by side,",
                       rate_of(alone));
  }
  return "faster storage, or integrating frames while they are still cached (--follow),";
}

}  // namespace

std::string verdict(const Profile& profile) {
  const DeviceProfile& device = profile.devices.front();
  if (clearly_above(device.from_cache, device.from_storage) &&
      clearly_above(device.whole(), device.from_storage)) {
    return fmt::format(
        "On {}, reading from storage limits the job to {} frames/s, against {} from the page "
        "cache, where the limit is {}; {} would lift it.",
        device.name, rate_of(device.from_storage), rate_of(device.whole()), culprit(device.limit),
        storage_remedy(profile, device));
  }
  const Medium source = device.whole().source;
  return fmt::format("On {}, {} limits the job to {} frames/s{}; {} would lift it.", device.name,
                     culprit(device.limit), rate_of(device.whole()),
                     source == Medium::unknown ? "" : fmt::format(" from the {}", name_of(source)),
                     remedy(profile, device));
}

}  // namespace ringfold::profile
