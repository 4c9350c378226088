#include "engine/pixel_rule.hpp"

#include <limits>

#include "support.hpp"

namespace ringfold::test {
namespace {

InvalidPixels dectris() {
  InvalidPixels invalid;
  invalid.markers = Markers::dectris;
  return invalid;
}

template <class T>
std::pair<T, T> allowed(const InvalidPixels& invalid) {
  const ValueRange<T> range = make_pixel_rule<T>(invalid).allowed;
  return {range.low, range.high};
}

TEST(PixelRule, ADectrisDetectorDropsTheTopOfPyfaisWindow) {
  EXPECT_THAT(allowed<std::uint8_t>(dectris()), testing::Pair(0, 252));
  EXPECT_THAT(allowed<std::uint16_t>(dectris()), testing::Pair(0, 65532));
  EXPECT_THAT(allowed<std::uint32_t>(dectris()), testing::Pair(0, 4294967167));
  EXPECT_EQ(allowed<std::int64_t>(dectris()).second, 4294967167);
  EXPECT_FALSE(make_pixel_rule<float>(dectris()).valid(4294967295.0F));
}

TEST(PixelRule, AGenericDetectorDropsTheEndsOfEachType) {
  EXPECT_THAT(allowed<std::uint32_t>({}), testing::Pair(0, 4294967293));
  EXPECT_THAT(allowed<std::uint16_t>({}), testing::Pair(0, 65533));
  EXPECT_THAT(allowed<std::int16_t>({}), testing::Pair(-32767, 32766));
  EXPECT_FALSE(make_pixel_rule<std::int64_t>({}).valid(4294967295));
  EXPECT_TRUE(make_pixel_rule<std::int64_t>({}).valid(5'000'000'000));
}

TEST(PixelRule, PyfaisMeaningsCountThoseEnds) {
  EXPECT_THAT(allowed<std::uint16_t>({.as_pyfai = true}), testing::Pair(0, 65535));
  EXPECT_THAT(allowed<std::int16_t>({.as_pyfai = true}), testing::Pair(-32768, 32767));
}

TEST(PixelRule, AnInputNarrowsTheLimits) {
  const InvalidPixels own{.above = 100};
  EXPECT_THAT(allowed<std::int32_t>(own.within({3, 4000})), testing::Pair(3, 100));
  EXPECT_THAT(allowed<std::int32_t>(own.within({-9, 50, Negatives::markers})),
              testing::Pair(0, 50));
}

TEST(PixelRule, FloatsMustBeFinite) {
  const PixelRule<double> rule = make_pixel_rule<double>({});
  EXPECT_TRUE(rule.valid(-1e30));
  EXPECT_FALSE(rule.valid(1e300));
  EXPECT_FALSE(rule.valid(std::numeric_limits<double>::quiet_NaN()));
  EXPECT_FALSE(rule.valid(-std::numeric_limits<double>::infinity()));
}

TEST(PixelRule, EveryInt16IsJudgedAsTheDefinitionSays) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const double dummy = random.pick({-2.0, 0.0, 0.5, 4095.0, 1e9});
    const double delta = random.pick({0.0, 0.4, 1.5, 300.0});
    const double below = random.uniform(-40000, 100);
    const double above = random.pick({4094.0, 1e6, -5.5});
    const auto rule = make_pixel_rule<std::int16_t>({Markers::unknown, dummy, delta, below, above});
    for (int value = -32767; value <= 32766; ++value) {
      const bool due = value >= below && value <= above && std::abs(value - dummy) > delta;
      ASSERT_EQ(rule.valid(static_cast<std::int16_t>(value)), due)
          << "seed " << seed << ", value " << value;
    }
  }
}

TEST(PixelRule, AFloatDummyIsComparedInFloat32) {
  InvalidPixels invalid;
  invalid.dummy = -0.1;
  const PixelRule<float> rule = make_pixel_rule<float>(invalid);
  EXPECT_FALSE(rule.valid(-0.1F));
  EXPECT_TRUE(rule.valid(std::nextafter(-0.1F, 0.0F)));
  EXPECT_TRUE(rule.valid(std::nextafter(-0.1F, -1.0F)));
}

TEST(PixelRule, NegativeValuesAreReportedUntilTheirMeaningIsKnown) {
  EXPECT_EQ(make_pixel_rule<std::int32_t>({}).suspicion(-1), kSuspectNegative);
  EXPECT_EQ(make_pixel_rule<float>(dectris()).suspicion(-1), kSuspectNegative);
  EXPECT_EQ(make_pixel_rule<float>({.negatives = Negatives::signal}).suspicion(-1), 0);
  EXPECT_FALSE(make_pixel_rule<float>({.negatives = Negatives::markers}).valid(-0.5F));
  EXPECT_EQ(make_pixel_rule<std::uint16_t>({.as_pyfai = true}).suspicion(65534), kSuspectMaximum);
  EXPECT_EQ(make_pixel_rule<std::uint16_t>({.as_pyfai = true}).suspicion(65533), 0);
}

}  // namespace
}  // namespace ringfold::test
