// The items of a JSON object that a person or another program wrote.
#pragma once

#include <initializer_list>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ringfold {

/// Keys ignore case and stray spaces. Null, "" and [] count as unset. A value of the wrong kind is
/// an error that names the file and the key.
class ConfigItems {
 public:
  ConfigItems(const nlohmann::json& object, std::string path);

  /// Returns null if the key is unset. Asking for a key makes it a known one.
  const nlohmann::json* find(const std::string& key);
  /// Returns the first of several spellings that is set, or else the first.
  std::string spelling(std::initializer_list<const char*> keys);

  std::optional<double> number(const std::string& key);
  std::optional<int> whole_number(const std::string& key, int low, int high);
  std::optional<bool> boolean(const std::string& key);
  std::optional<std::string> text(const std::string& key);
  /// Reads a number or a list of them, any of which may be unset.
  std::vector<std::optional<double>> numbers(const std::string& key);
  /// Returns an object without items if the key is unset.
  ConfigItems object(const std::string& key);
  /// Reads a path or a list of them, resolved from the file's folder.
  std::vector<std::string> paths(const std::string& key, bool comma_separated = false);

  /// Returns the keys that nobody has asked for.
  [[nodiscard]] std::vector<std::string> unknown_keys() const;
  [[noreturn]] void refuse(const std::string& key, std::string_view reason) const;

 private:
  std::string path_;
  std::map<std::string, nlohmann::json> items_;
  std::set<std::string> known_;
};

}  // namespace ringfold
