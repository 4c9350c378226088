#include "print_facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace ringfold::app {
namespace {

std::string dump(const Facts& value, int indent) {
  // File names need not be UTF-8.
  return value.dump(indent, ' ', false, Facts::error_handler_t::replace);
}

std::string plain(const Facts& value) {
  return value.is_string() ? value.get<std::string>() : dump(value, -1);
}

/// Numbers and single words share a line.
bool fits_a_line(const Facts& value) {
  return value.is_primitive() ||
         (value.is_array() && std::ranges::all_of(value, [](const Facts& item) {
            return item.is_primitive() && plain(item).find_first_of(" /") == std::string::npos;
          }));
}

void print_items(const Facts& facts, std::size_t indent) {
  constexpr std::size_t kLongestList = 12;
  std::size_t shown = 0;
  for (const auto& item : facts.items()) {
    const Facts& value = item.value();
    if (value.empty()) continue;
    if (facts.is_array() && shown++ == kLongestList) {
      fmt::print("{:{}}and {} more (--json lists all)\n", "", indent, facts.size() - kLongestList);
      return;
    }
    std::string label = facts.is_array() ? "-" : item.key() + ":";
    std::ranges::replace(label, '_', ' ');
    if (fits_a_line(value)) {
      for (const Facts& part : value) label += " " + plain(part);
    }
    fmt::print("{:{}}{}\n", "", indent, label);
    if (!fits_a_line(value)) print_items(value, indent + 2);
  }
}

}  // namespace

void print_facts(const Facts& facts, bool as_json) {
  if (as_json) {
    fmt::print("{}\n", dump(facts, 2));
  } else {
    print_items(facts, 0);
  }
}

}  // namespace ringfold::app
