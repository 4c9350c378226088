// Tables that tie the names users type to values.
#pragma once

#include <string>
#include <string_view>

#include "platform/fail.hpp"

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

/// Returns the row called `name`. A refusal calls the option `what`.
template <class Table>
const auto& choose(const Table& table, std::string_view name, std::string_view what) {
  for (const auto& row : table) {
    if (row.name == name) return row;
  }
  fail<UsageError>("{} '{}' is not supported; choose from {}", what, name, list_names(table));
}

}  // namespace ringfold
