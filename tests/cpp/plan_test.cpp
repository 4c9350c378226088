#include "plan/make_plan.hpp"
#include "plan/splitting.hpp"
#include "support.hpp"

namespace ringfold::test {
namespace {

constexpr Shape kShape{37, 53};

Plan plan_of(const Module& module, const Binning& binning, std::size_t threads = 1) {
  return make_plan({&module, 1}, binning, threads);
}

double total_weight(const Plan& plan, std::size_t pixel) {
  double total = 0;
  for (const PlanEntry entry : plan.entries_of(pixel)) {
    EXPECT_LT(entry.bin, plan.bins);
    total += entry.weight;
  }
  return total;
}

BinAxis unit_bins(Interval range, std::size_t bins) { return {{kUnits[1], bins}, range, false}; }

TEST(Plan, SharesOutEachUnmaskedPixelWhole) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    Module module{random_geometry(random, kShape), kShape};
    std::vector<std::uint8_t>& masked = module.corrections.masked;
    for (std::size_t i = 0; i < kShape.pixels(); ++i)
      masked.push_back(random.chance(0.2) ? 128 : 0);
    // The last two units are azimuths.
    Binning binning{{kUnits.at(random.between(0, kUnits.size() - 3)), random.between(1, 200)},
                    kSplits.at(seed % kSplits.size()).value,
                    random.pick({Form::curve, Form::cake})};
    binning.azimuthal.bins = random.between(1, 40);
    const double start = random.uniform(-400, 400);
    if (random.chance(0.5)) binning.azimuthal.range = {start, start + 360};
    const Plan plan = plan_of(module, binning, 2);
    for (std::size_t pixel = 0; pixel < kShape.pixels(); ++pixel) {
      ASSERT_NEAR(total_weight(plan, pixel), masked[pixel] != 0 ? 0 : 1, 2e-6)
          << "seed " << seed << ", pixel " << pixel;
      ASSERT_EQ(plan.normalization[pixel] == 0, masked[pixel] != 0);
    }
  }
}

TEST(Plan, RangesSideBySideShareEachPixelBetweenThem) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const Module module{random_geometry(random, kShape), kShape};
    Binning binning{{kUnits[0], 20}, kSplits.at(seed % kSplits.size()).value, Form::cake};
    binning.azimuthal.bins = 7;
    const double middle = plan_of(module, binning).axes[1].edges[10];
    std::vector<double> totals(kShape.pixels(), 0);
    for (const Interval ring : {Interval{0, middle}, Interval{middle, 180}}) {
      for (const Interval sector : {Interval{170, 10}, Interval{10, 170}}) {
        binning.radial.range = ring;
        binning.azimuthal.range = sector;
        try {
          const Plan plan = plan_of(module, binning);
          for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += total_weight(plan, i);
        } catch (const Error& error) {
          ASSERT_THAT(error.what(), testing::HasSubstr("no unmasked pixel lies within"));
        }
      }
    }
    // The ranges overlap by the stretch of their upper edges. With `full`, an edge of a pixel that
    // lies in that sliver counts twice, and no test pixel's does.
    EXPECT_THAT(totals, testing::Each(testing::DoubleNear(1, 1e-4))) << "seed " << seed;
  }
}

TEST(Plan, IsTheSameForAnyThreadCount) {
  Random random(0);
  const Module module{random_geometry(random, kShape), kShape};
  for (const auto& split : kSplits) {
    const Plan one = plan_of(module, {{kUnits[2], 90}, split.value}, 1);
    const Plan many = plan_of(module, {{kUnits[2], 90}, split.value}, 7);
    EXPECT_EQ(one.axes[0].edges, many.axes[0].edges);
    EXPECT_EQ(one.first_entry, many.first_entry);
    EXPECT_TRUE(std::ranges::equal(view_bytes(one.entries), view_bytes(many.entries)));
  }
}

TEST(Plan, RefusesWhatCannotBeBinned) {
  Random random(0);
  Module module{random_geometry(random, kShape), {1500, 1500}};
  EXPECT_THAT([&] { plan_of(module, {{kUnits[0], 1 << 20}, Split::bbox}, 2); },
              throws_error_with("ask for fewer bins"));
  module.shape = kShape;
  module.geometry.wavelength_m.reset();
  EXPECT_THAT([&] { plan_of(module, {{kUnits[2], 10}}); },
              throws_error_with("q_nm^-1 needs a wavelength"));
  module.corrections.masked.assign(kShape.pixels(), 1);
  EXPECT_THAT([&] { plan_of(module, {{kUnits[0], 10}}); },
              throws_error_with("every pixel is masked"));
}

TEST(Splitting, SharesADiamondByAreaAndDropsWhatLiesOutside) {
  std::vector<PlanEntry> entries;
  split_into_rings(unit_bins({1, 7}, 6), {{4.5, 5.5, 6.5, 5.5}, {0, 1, 0, -1}}, entries);
  ASSERT_EQ(entries.size(), 2);
  EXPECT_EQ(entries[0].bin, 4);
  EXPECT_FLOAT_EQ(entries[0].weight, 0.125);
  EXPECT_FLOAT_EQ(entries[1].weight, 0.75);
}

TEST(Splitting, WhatReachesBelowZeroGoesToTheFirstBinOnlyIfThatStartsAtZero) {
  for (const double start : {0.0, 3.0}) {
    std::vector<PlanEntry> entries;
    split_interval(unit_bins({start, start + 5}, 5), {-2, 2}, entries);
    ASSERT_EQ(entries.size(), 2);
    EXPECT_FLOAT_EQ(entries[0].weight, start == 0 ? 0.75 : 0.25);
    EXPECT_FLOAT_EQ(entries[1].weight, 0.25);
  }
}

}  // namespace
}  // namespace ringfold::test
