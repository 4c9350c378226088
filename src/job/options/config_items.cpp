#include "job/options/config_items.hpp"

#include <cmath>
#include <utility>

#include "job/options/relative_path.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {

using nlohmann::json;

ConfigItems::ConfigItems(const json& object, std::string path) : path_(std::move(path)) {
  for (const auto& item : object.items()) items_[to_lower(trim(item.key()))] = item.value();
}

const json* ConfigItems::find(const std::string& key) {
  known_.insert(key);
  const auto item = items_.find(key);
  if (item == items_.end()) return nullptr;
  const json& value = item->second;
  const bool unset =
      value.is_string() ? trim(value.get_ref<const std::string&>()).empty() : value.empty();
  return unset ? nullptr : &value;
}

std::string ConfigItems::spelling(std::initializer_list<const char*> keys) {
  const char* chosen = nullptr;
  for (const char* key : keys) {
    if (find(key) != nullptr && chosen == nullptr) chosen = key;
  }
  return chosen != nullptr ? chosen : *keys.begin();
}

std::optional<double> ConfigItems::number(const std::string& key) {
  const json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (value->is_number()) return value->get<double>();
  const std::string written = value->is_string() ? value->get<std::string>() : "";
  const auto parsed = parse_number<double>(trim(written));
  if (parsed && std::isfinite(*parsed)) return parsed;
  refuse(key, written.find(',') == std::string::npos
                  ? "is not a number"
                  : "is not a number (write a decimal point, not a comma)");
}

std::optional<int> ConfigItems::whole_number(const std::string& key, int low, int high) {
  const std::optional<double> value = number(key);
  if (!value) return std::nullopt;
  if (*value < low || *value > high || *value != std::floor(*value))
    refuse(key, fmt::format("is not a whole number from {} to {}", low, high));
  return static_cast<int>(*value);
}

std::optional<bool> ConfigItems::boolean(const std::string& key) {
  const json* value = find(key);
  if (value == nullptr) return std::nullopt;
  const std::string word =
      to_lower(trim(value->is_string() ? value->get<std::string>() : value->dump()));
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  refuse(key, "is neither true nor false");
}

std::optional<std::string> ConfigItems::text(const std::string& key) {
  const json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) refuse(key, "is not text");
  return std::string(trim(value->get_ref<const std::string&>()));
}

std::vector<std::optional<double>> ConfigItems::numbers(const std::string& key) {
  const json* value = find(key);
  if (value == nullptr) return {};
  if (value->is_object()) refuse(key, "is not a number, or a list of numbers");
  std::vector<std::optional<double>> values;
  for (const json& item : *value) values.push_back(ConfigItems({{key, item}}, path_).number(key));
  return values;
}

ConfigItems ConfigItems::object(const std::string& key) {
  const json* value = find(key);
  if (value != nullptr && !value->is_object()) refuse(key, "is not an object");
  return {value != nullptr ? *value : json::object(), path_};
}

std::vector<std::string> ConfigItems::paths(const std::string& key, bool comma_separated) {
  const json* value = find(key);
  if (value == nullptr) return {};
  std::vector<std::string> resolved;
  // Iterating over a single value visits just that.
  for (const json& item : *value) {
    if (!item.is_string()) refuse(key, "is not a path, or a list of paths");
    for (const std::string_view part :
         split(item.get_ref<const std::string&>(), comma_separated ? ',' : '\0')) {
      if (trim(part).empty()) continue;
      resolved.push_back(path_beside(path_, std::string(trim(part))));
    }
  }
  return resolved;
}

std::vector<std::string> ConfigItems::unknown_keys() const {
  std::vector<std::string> keys;
  for (const auto& item : items_) {
    if (!known_.contains(item.first)) keys.push_back(excerpt(item.first));
  }
  return keys;
}

void ConfigItems::refuse(const std::string& key, std::string_view reason) const {
  const auto item = items_.find(key);
  fail("{}: {} is {}, which {}", path_, key,
       item == items_.end() ? "unset" : excerpt(item->second.dump()), reason);
}

}  // namespace ringfold
