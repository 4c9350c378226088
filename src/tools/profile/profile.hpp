// `ringfold bench`: measures a job stage by stage, and says what limits it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "input/stack.hpp"
#include "platform/machine/energy_meter.hpp"
#include "platform/shape.hpp"
#include "platform/stage_clock.hpp"
#include "ringfold/options.hpp"
#include "tools/profile/rate.hpp"

namespace ringfold::profile {

inline constexpr double kDefaultSeconds = 60;
/// Marks the JSON file.
inline constexpr std::string_view kProfileKey = "ringfold_profile";

struct Request {
  /// These are the options of `integrate`, but the inputs and the geometry may be absent. `report`
  /// names the JSON file.
  JobOptions options;
  double seconds = kDefaultSeconds;
  /// The temporary folder is made here.
  std::optional<std::string> scratch;
  EnergySources energy_sources{};
};

struct StageRate {
  Stage stage;
  Rate rate;
  /// A stage that cannot run alone has the workers' mean seconds within the whole job instead.
  bool alone = true;
};

struct WayRates {
  std::string_view way;
  std::size_t threads = 0;
  Rate cached;
  Rate stored;
};

struct ProfiledEnergy {
  EnergyUse use;
  /// This was drawn just before, with the device open and nothing to do.
  std::optional<double> idle_watts;
};

struct DeviceProfile {
  std::string name;
  bool is_gpu = false;
  std::vector<StageRate> stages;
  /// These are the whole job's rates with more and more threads, and last with all of them.
  std::vector<Rate> scaling;
  /// The workers spent most time in this stage, in the run with all threads.
  Stage limit = Stage::reading;
  /// Each of these is one pass over the sample. A short one is slower than the whole, whatever the
  /// storage.
  Rate from_cache;
  Rate from_storage;
  std::optional<ProfiledEnergy> cpu_energy;
  std::optional<ProfiledEnergy> gpu_energy;

  [[nodiscard]] const Rate& whole() const { return scaling.back(); }
};

struct Profile {
  std::string processor;
  /// A job would take so many without --threads.
  std::size_t available_threads = 0;
  std::string input;
  bool simulated = false;
  std::size_t frames = 0;
  Shape shape;
  PixelType type = PixelType::uint8;
  Route route = Route::direct;
  /// A row is made of several frames.
  bool composite = false;
  std::size_t sampled_frames = 0;
  double bytes_per_frame = 0;
  /// Writing was measured in this folder.
  std::string scratch;
  std::vector<std::string> notes;
  /// The first is the way that jobs use.
  std::vector<WayRates> ways;
  /// The first is the one that `integrate` would use.
  std::vector<DeviceProfile> devices;
};

/// `announce` is told what is measured next. Throws Interrupted if this thread's scope says so.
Profile measure(const Request& request, const std::function<void(const std::string&)>& announce);

/// Returns 1, 2, 4 and so on, and last `threads` itself.
std::vector<std::size_t> thread_counts(std::size_t threads);

/// Says in one sentence what the limit is, and what would lift it.
std::string verdict(const Profile& profile);
/// Returns the tables, followed by the verdict.
std::string as_text(const Profile& profile);
std::string as_json(const Profile& profile);

std::string_view name_of(Medium source);
std::string_view name_of(Stage stage);

}  // namespace ringfold::profile
