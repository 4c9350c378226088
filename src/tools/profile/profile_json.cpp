// A profile as JSON, for scripts and for `ringfold plot`.
#include <nlohmann/json.hpp>

#include "ringfold/version.hpp"
#include "run/energy_json.hpp"
#include "tools/profile/profile.hpp"

namespace ringfold::profile {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Rate& rate) {
  if (!rate.measured())
    return {{"frames_per_second", nullptr}, {"note", "not measured: " + rate.obstacle}};
  return {{"frames_per_second", rate.frames_per_second()},
          {"bytes_per_second", rate.bytes > 0 ? Json(rate.bytes_per_second()) : Json()},
          {"frames", rate.frames},
          {"seconds", rate.seconds},
          {"threads", rate.threads},
          {"source", rate.source == Medium::unknown ? Json() : Json(name_of(rate.source))}};
}

Json json_of(const std::optional<ProfiledEnergy>& energy) {
  if (!energy) return nullptr;
  Json json = energy_as_json(energy->use);
  json["idle_watts"] = value_or_null(energy->idle_watts);
  return json;
}

Json json_of(const DeviceProfile& device) {
  Json stages = Json::object();
  for (const StageRate& stage : device.stages) {
    Json& own = stages[std::string(name_of(stage.stage))] = json_of(stage.rate);
    own["alone"] = stage.alone;
  }
  Json scaling = Json::array();
  for (const Rate& rate : device.scaling) scaling.push_back(json_of(rate));
  return {{"device", device.name},
          {"stages", stages},
          {"whole", json_of(device.whole())},
          {"limit", name_of(device.limit)},
          {"one_pass",
           {{"cached", json_of(device.from_cache)}, {"uncached", json_of(device.from_storage)}}},
          {"scaling", scaling},
          {"energy", {{"cpu", json_of(device.cpu_energy)}, {"gpu", json_of(device.gpu_energy)}}}};
}

}  // namespace

std::string as_json(const Profile& profile) {
  Json ways = Json::array();
  for (const WayRates& way : profile.ways) {
    ways.push_back({{"way", way.way},
                    {"threads", way.threads},
                    {"cached", json_of(way.cached)},
                    {"uncached", json_of(way.stored)}});
  }
  Json devices = Json::array();
  for (const DeviceProfile& device : profile.devices) devices.push_back(json_of(device));
  const Json json{{kProfileKey, 1},
                  {"version", version()},
                  {"processor", profile.processor},
                  {"input", profile.input},
                  {"simulated", profile.simulated},
                  {"frames", profile.frames},
                  {"shape", {profile.shape.rows, profile.shape.columns}},
                  {"type", name_of(profile.type)},
                  {"sampled_frames", profile.sampled_frames},
                  {"bytes_per_frame", profile.bytes_per_frame},
                  {"scratch", profile.scratch},
                  {"notes", profile.notes},
                  {"reading", ways},
                  {"devices", devices},
                  {"verdict", verdict(profile)}};
  // File names need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ringfold::profile
