#include "engine/cpu/band_layout.hpp"

#include "engine/cpu/tuning.hpp"

namespace ringfold::cpu {

BandLayout make_band_layout(const Pattern& pattern) {
  const Plan& plan = *pattern.plan;
  BandLayout layout{make_bin_major_plan(pattern), {0}, Buffer<BandEntry>(plan.entries.size())};
  const std::vector<std::uint32_t>& first_entry = layout.bins.first_entry;
  std::vector<std::uint32_t> band_of(plan.bins);
  std::vector<std::uint32_t> next_in_bin(plan.bins);
  std::vector<std::uint32_t> next_in_band{0};
  for (std::uint32_t bin = 0; bin < plan.bins; ++bin) {
    if (first_entry[bin] - next_in_band.back() >= kBandEntries) {
      layout.first_bin.push_back(bin);
      next_in_band.push_back(first_entry[bin]);
    }
    band_of[bin] = static_cast<std::uint32_t>(next_in_band.size() - 1);
    next_in_bin[bin] = first_entry[bin] - next_in_band.back();
  }
  layout.first_bin.push_back(static_cast<std::uint32_t>(plan.bins));
  for (std::uint32_t pixel = 0; pixel < plan.shape.pixels(); ++pixel) {
    for (const PlanEntry entry : plan.entries_of(pixel))
      layout.entries[next_in_band[band_of[entry.bin]]++] = {pixel, next_in_bin[entry.bin]++};
  }
  return layout;
}

}  // namespace ringfold::cpu
