#include "engine/cpu/lane_feed.hpp"

#include <algorithm>

namespace ringfold::cpu {

ValueRange<std::uint32_t> ordinary_counts(const AnyPixelRule& rule, const FusedLayout& layout) {
  const double largest = kUnkeptWord - (layout.kept.slots() > 0 ? 1 : 0);
  return std::visit(
      [&](const auto& own) -> ValueRange<std::uint32_t> {
        const auto wide = [](auto value) { return static_cast<double>(value); };
        double low = std::max(wide(own.allowed.low), 0.0);
        double high = std::min({wide(own.allowed.high), wide(own.plausible.high), largest});
        if (own.dummy.low <= own.dummy.high && wide(own.dummy.high) >= low) {
          if (wide(own.dummy.low) <= low) {
            low = wide(own.dummy.high) + 1;
          } else {
            high = std::min(high, wide(own.dummy.low) - 1);
          }
        }
        if (low > high) return {1, 0};
        return {static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(high)};
      },
      rule);
}

}  // namespace ringfold::cpu
