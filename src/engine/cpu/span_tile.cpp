#include "engine/cpu/span_tile.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "engine/cpu/tuning.hpp"
#include "engine/tile_runs.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cpu {
namespace {

/// A pixel's entries for consecutive bins.
struct Span {
  std::uint32_t first_entry;
  std::uint16_t place;
  std::uint16_t bins;
};

template <class Visit>
void for_each_span(const Plan& plan, std::size_t first_pixel, std::size_t pixels,
                   std::size_t most_bins, Visit visit) {
  for (std::size_t i = 0; i < pixels; ++i) {
    const std::uint32_t end = plan.first_entry[first_pixel + i + 1];
    for (std::uint32_t first = plan.first_entry[first_pixel + i]; first < end;) {
      const std::uint32_t bin = plan.entries[first].bin;
      std::uint16_t bins = 1;
      while (bins < most_bins && first + bins < end && plan.entries[first + bins].bin == bin + bins)
        ++bins;
      visit(bin, Span{first, place_of(i), bins});
      first += bins;
    }
  }
}

/// Orders the runs as each bin's first, then each bin's second and so on, so that most are followed
/// by one of the next bin.
void sort_into_sweeps(std::vector<BinRun>& runs) {
  std::vector<std::pair<std::uint32_t, BinRun>> numbered;
  for (const BinRun& run : runs) {
    const bool repeats = !numbered.empty() && numbered.back().second.bin == run.bin;
    numbered.emplace_back(repeats ? numbered.back().first + 1 : 0, run);
  }
  std::ranges::stable_sort(numbered, {}, [](const auto& run) { return run.first; });
  std::ranges::transform(numbered, runs.begin(), [](const auto& run) { return run.second; });
}

}  // namespace

Tile make_span_tile(const Plan& plan, std::size_t first_pixel, std::size_t pixels,
                    std::size_t span_bins) {
  Grouped<Span> grouped = group_entries<Span>(
      [&](auto visit) { for_each_span(plan, first_pixel, pixels, span_bins, visit); },
      longest_span_run(span_bins));
  sort_into_sweeps(grouped.runs);

  Tile tile;
  tile.span_bins = span_bins;
  tile.places.resize(grouped.entries.size());
  tile.weights.resize(grouped.entries.size() * span_bins, 0);
  // The bins whose sums are being handed on. Where no run follows for one, an empty one takes it.
  std::uint32_t open_first = 0;
  std::uint32_t open_end = 0;
  const auto close_bins = [&] {
    while (open_first < open_end) tile.runs.push_back({open_first++, 0});
    open_end = 0;
  };
  std::size_t next = 0;
  for (const BinRun& run : grouped.runs) {
    if (run.bin != open_first) close_bins();
    tile.runs.push_back({run.bin, run.count});
    open_first = run.bin + 1;
    for (const Span span : std::span(grouped.entries).subspan(run.first, run.count)) {
      for (std::size_t i = 0; i < span.bins; ++i)
        tile.weights[next * span_bins + i] = plan.entries[span.first_entry + i].weight;
      tile.places[next++] = span.place;
      open_end = std::max(open_end, run.bin + span.bins);
    }
  }
  close_bins();
  tile.runs.shrink_to_fit();
  return tile;
}

std::size_t cheapest_span_bins(const Plan& plan, std::size_t first_pixel, std::size_t pixels) {
  // Any width cuts a longer span as it cuts these pieces of it.
  constexpr std::size_t kCommonMultiple = 12;
  static_assert(kMostSpanBins <= 4);
  std::array<std::size_t, kCommonMultiple + 1> spans_by_bins{};
  for_each_span(plan, first_pixel, pixels, kCommonMultiple,
                [&](std::uint32_t, Span span) { ++spans_by_bins[span.bins]; });
  // The kernels' time goes with their loads: one for a span's counts, and one for each weight.
  const auto loads = [&](std::size_t span_bins) {
    std::size_t spans = 0;
    for (std::size_t bins = 1; bins <= kCommonMultiple; ++bins)
      spans += spans_by_bins[bins] * divide_up(bins, span_bins);
    return spans * (1 + span_bins);
  };
  std::size_t cheapest = 1;
  for (std::size_t span_bins = 2; span_bins <= kMostSpanBins; ++span_bins) {
    if (loads(span_bins) < loads(cheapest)) cheapest = span_bins;
  }
  return cheapest;
}

}  // namespace ringfold::cpu
