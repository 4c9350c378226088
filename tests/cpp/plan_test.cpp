#include "plan/make_plan.hpp"
#include "support.hpp"

namespace ringfold::test {
namespace {

constexpr Shape kShape{37, 53};

TEST(Plan, SharesOutEachUnmaskedPixelWhole) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    Corrections corrections;
    for (std::size_t i = 0; i < kShape.pixels(); ++i)
      corrections.masked.push_back(random.chance(0.2) ? 128 : 0);
    const Binning binning{random.between(1, 400), kUnits.at(seed % 4),
                          kSplits.at(seed % kSplits.size()).value};
    const Plan plan = make_plan(random_geometry(random, kShape), kShape, binning, corrections, 2);
    for (std::size_t pixel = 0; pixel < kShape.pixels(); ++pixel) {
      double total = 0;
      for (const PlanEntry entry : plan.entries_of(pixel)) {
        ASSERT_LT(entry.bin, plan.bins);
        total += entry.weight;
      }
      ASSERT_NEAR(total, corrections.masked[pixel] != 0 ? 0 : 1, 1e-6)
          << "seed " << seed << ", pixel " << pixel;
      ASSERT_EQ(plan.normalization[pixel] == 0, corrections.masked[pixel] != 0);
    }
  }
}

TEST(Plan, IsTheSameForAnyThreadCount) {
  Random random(0);
  const Geometry geometry = random_geometry(random, kShape);
  for (const auto& split : kSplits) {
    const Plan one = make_plan(geometry, kShape, {90, kUnits[2], split.value}, {}, 1);
    const Plan many = make_plan(geometry, kShape, {90, kUnits[2], split.value}, {}, 7);
    EXPECT_EQ(one.radial_edges, many.radial_edges);
    EXPECT_EQ(one.first_entry, many.first_entry);
    EXPECT_TRUE(std::ranges::equal(view_bytes(one.entries), view_bytes(many.entries)));
  }
}

TEST(Plan, RefusesWhatCannotBeBinned) {
  Random random(0);
  Geometry geometry = random_geometry(random, kShape);
  Corrections everything;
  everything.masked.assign(kShape.pixels(), 1);
  EXPECT_THAT([&] { make_plan(geometry, kShape, {10, kUnits[0], Split::no}, everything, 1); },
              throws_error_with("every pixel is masked"));
  EXPECT_THAT([&] { make_plan(geometry, {1500, 1500}, {1 << 20, kUnits[0], Split::bbox}, {}, 2); },
              throws_error_with("ask for fewer bins"));
  geometry.wavelength_m.reset();
  EXPECT_THAT([&] { make_plan(geometry, kShape, {10, kUnits[2], Split::no}, {}, 1); },
              throws_error_with("q_nm^-1 needs a wavelength"));
}

TEST(Splitting, SharesADiamondByArea) {
  std::array<PlanEntry, 3> entries{};
  ASSERT_TRUE(split_quadrilateral({{4.5, 5.5, 6.5, 5.5}, {0, 1, 0, -1}}, 4, entries));
  EXPECT_EQ(entries[0].bin, 4);
  EXPECT_FLOAT_EQ(entries[0].weight, 0.125);
  EXPECT_FLOAT_EQ(entries[1].weight, 0.75);
  EXPECT_FLOAT_EQ(entries[2].weight, 0.125);
}

TEST(Splitting, WhatReachesBelowZeroGoesToTheFirstBin) {
  std::array<PlanEntry, 2> entries{};
  split_interval({-2, 2}, 0, entries);
  EXPECT_FLOAT_EQ(entries[0].weight, 0.75);
  EXPECT_FLOAT_EQ(entries[1].weight, 0.25);
}

}  // namespace
}  // namespace ringfold::test
