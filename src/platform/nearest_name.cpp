#include "platform/nearest_name.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Counts the letters to add, drop or change, and the neighbours to swap.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> before_last(to.size() + 1);
  std::vector<std::size_t> last(to.size() + 1);
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (std::size_t i = 0; i < from.size(); ++i) {
    before_last.swap(last);
    last.swap(costs);
    costs[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      costs[j + 1] =
          std::min({last[j] + (from[i] == to[j] ? 0 : 1), last[j + 1] + 1, costs[j] + 1});
      if (i > 0 && j > 0 && from[i] == to[j - 1] && from[i - 1] == to[j])
        costs[j + 1] = std::min(costs[j + 1], before_last[j - 1] + 1);
    }
  }
  return costs.back();
}

}  // namespace

std::string suggestion(std::string_view typed, const std::vector<std::string>& known) {
  const std::string own = to_lower(excerpt(typed));
  // The hyphens of a flag say nothing about which one was meant.
  const std::size_t hyphens = std::min(own.find_first_not_of('-'), own.size());
  const std::size_t letters = own.size() - hyphens;
  const auto rank = [&](const std::string& name) {
    const std::string other = to_lower(excerpt(name));
    const std::size_t distance = edit_distance(own, other);
    const bool is_slip = distance < letters && distance <= (letters + 2) / 3;
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(own, other).in1 - own.begin());
    const bool begins_alike =
        letters > 0 &&
        shared >= hyphens + std::max((letters + 1) / 2, std::min<std::size_t>(letters, 3));
    return std::tuple(!is_slip, !is_slip && !begins_alike,
                      is_slip ? distance : own.size() - shared);
  };
  const auto nearest = std::ranges::min_element(known, {}, rank);
  if (nearest == known.end() || std::get<1>(rank(*nearest))) return "";
  return "; did you mean " + excerpt(*nearest) + "?";
}

}  // namespace ringfold
