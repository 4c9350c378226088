// Prints one set of facts, for people or as JSON.
#pragma once

#include <nlohmann/json.hpp>

namespace ringfold::app {

using Facts = nlohmann::ordered_json;

/// For people, nested items are indented, and empty ones left out.
void print_facts(const Facts& facts, bool as_json);

}  // namespace ringfold::app
