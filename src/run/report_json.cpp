#include "run/report_json.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "job/protection.hpp"
#include "ringfold/version.hpp"
#include "run/energy_json.hpp"
#include "run/hand.hpp"

namespace ringfold {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 5> kScanStateNames{"waiting", "unfinished", "done",
                                                          "done_earlier", "failed"};

/// getrusage would also count what the parent process held when it forked this one.
std::size_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::size_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kib;
  }
  return kib << 10;
}

/// Calls `visit` with the name and the value of each member that travels.
template <class Of, class Visit>
void visit_members(Of& own, Visit visit) {
  using Plain = std::remove_const_t<Of>;
  if constexpr (std::is_same_v<Plain, Report> || std::is_same_v<Plain, ScanReport>) {
    for_each_field<Plain>(
        [&](const char* name, auto member, Joining /*joining*/) { visit(name, own.*member); });
  } else if constexpr (std::is_same_v<Plain, Notice>) {
    visit("kind", own.kind), visit("text", own.text);
  } else if constexpr (std::is_same_v<Plain, EnergyReading>) {
    visit("of_gpu", own.of_gpu), visit("counter", own.counter), visit("seconds", own.seconds);
    visit("joules", own.joules), visit("note", own.note);
  } else if constexpr (std::is_same_v<Plain, Shard>) {
    visit("index", own.index), visit("count", own.count);
  } else if constexpr (std::is_same_v<Plain, Scan>) {
    visit("name", own.name), visit("inputs", own.inputs), visit("output", own.output);
    visit("rows", own.rows), visit("is_in_folder", own.is_in_folder), visit("shard", own.shard);
    visit("fingerprint", own.fingerprint), visit("leaves_totals", own.leaves_totals);
  } else {
    visit("pieces", own.pieces), visit("parts", own.parts);
  }
}

template <class T>
constexpr bool kIsList = requires(T list) { list.emplace_back(); };
template <class T>
constexpr bool kIsOptional = requires(T maybe) { maybe.has_value(); };
template <class T>
constexpr bool kIsRecord = std::is_aggregate_v<T>;

template <class T>
Json to_json_value(const T& value) {
  Json json;
  if constexpr (std::is_same_v<T, ScanState>) {
    json = name_of(value);
  } else if constexpr (kIsList<T>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(to_json_value(item));
  } else if constexpr (kIsOptional<T>) {
    if (value) json = to_json_value(*value);
  } else if constexpr (kIsRecord<T>) {
    visit_members(value,
                  [&](const char* name, const auto& own) { json[name] = to_json_value(own); });
  } else {
    json = value;
  }
  return json;
}

template <class T>
void from_json_value(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, ScanState>) {
    value = static_cast<ScanState>(std::ranges::find(kScanStateNames, json.get<std::string>()) -
                                   kScanStateNames.begin());
  } else if constexpr (kIsList<T>) {
    for (const Json& item : json) from_json_value(item, value.emplace_back());
  } else if constexpr (kIsOptional<T>) {
    if (!json.is_null()) from_json_value(json, value.emplace());
  } else if constexpr (kIsRecord<T>) {
    visit_members(value, [&](const char* name, auto& own) { from_json_value(json.at(name), own); });
  } else {
    json.get_to(value);
  }
}

/// Unlike JSON text, CBOR keeps file names that are not UTF-8.
std::string as_cbor(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

}  // namespace

std::string_view name_of(ScanState state) {
  return kScanStateNames.at(static_cast<std::size_t>(state));
}

Json report_as_json(const Report& report) {
  const auto energy_of = [&](bool gpus) {
    return energy_as_json(add_up_energy(report.energy, gpus, report.integrated, report.seconds));
  };
  Json json{{kReportKey, 1}, {"version", version()}};
  json.update(to_json_value(report));
  json["frames_per_second"] = report.frames_per_second();
  json["peak_memory_bytes"] = peak_memory_bytes();
  json["energy"] = {{"cpu", energy_of(false)}, {"gpu", energy_of(true)}};
  json.erase("notices");
  if (report.scans.empty()) json.erase("scans");
  return json;
}

void write_report(const std::string& path, const Json& report) {
  // File names need not be UTF-8.
  write_text_file(path, report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

std::string encode(const Report& report) { return as_cbor(to_json_value(report)); }
std::string encode(const Hand& hand) { return as_cbor(to_json_value(hand)); }

void decode(std::string_view message, Report& report) {
  from_json_value(Json::from_cbor(message), report);
}

void decode(std::string_view message, Hand& hand) {
  from_json_value(Json::from_cbor(message), hand);
}

}  // namespace ringfold
