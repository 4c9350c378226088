// Tables that tie the names users type to values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "platform/fail.hpp"
#include "platform/nearest_name.hpp"

namespace ringfold {

template <class Value>
struct Choice {
  std::string_view name;
  Value value;
};

/// Lists the `name` of each row, separated by commas.
template <class Table>
std::string list_names(const Table& table) {
  std::string names;
  for (const auto& row : table) {
    names += names.empty() ? "" : ", ";
    names += row.name;
  }
  return names;
}

template <class Table>
std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

/// Returns the row called `name`. A refusal calls the option `what`.
template <class Table>
const auto& choose(const Table& table, std::string_view name, std::string_view what) {
  for (const auto& row : table) {
    if (row.name == name) return row;
  }
  const std::string hint = suggestion(name, names_in(table));
  fail<UsageError>("{} '{}' is not supported{} choose from {}", what, name,
                   hint.empty() ? ";" : hint + " Otherwise", list_names(table));
}

}  // namespace ringfold
