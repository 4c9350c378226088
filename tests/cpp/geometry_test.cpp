#include <algorithm>
#include <numbers>

#include "geometry/detector_models.hpp"
#include "geometry/detector_surface.hpp"
#include "geometry/poni.hpp"
#include "geometry/unit.hpp"
#include "support.hpp"

namespace ringfold::test {
namespace {

constexpr const char* kPlacement =
    "Distance: 0.1\nPoni1: 0.02\nPoni2: 0.03\nRot1: 0.01\nRot2: -0.02\nRot3: 0.\n";

Geometry parse(const std::string& lines) {
  return parse_poni(kPlacement + lines, "a.poni").geometry;
}

TEST(Poni, Version1GivesPixelSizesAndNoShape) {
  const Geometry geometry = parse("PixelSize1: 1e-4\nPixelSize2: 2e-4\nSplineFile: None\n");
  EXPECT_EQ(geometry.detector.pixel1_m, 1e-4);
  EXPECT_EQ(geometry.detector.pixel2_m, 2e-4);
  EXPECT_EQ(frame_shape(geometry.detector), std::nullopt);
  EXPECT_EQ(geometry.wavelength_m, std::nullopt);
  EXPECT_EQ(geometry.rot2_rad, -0.02);
}

TEST(Poni, ANameAloneFixesPixelsAndShape) {
  const Detector detector =
      parse("poni_version: 2\nDetector: Eiger2_4M\nDetector_config: {}\n").detector;
  EXPECT_EQ(detector.pixel1_m, 75e-6);
  EXPECT_EQ(frame_shape(detector), (Shape{2162, 2068}));
}

TEST(Poni, ReadsOrientationAndBinning) {
  const Detector detector = parse(R"(Detector: Detector
Detector_config: {"pixel1": 1e-4, "pixel2": 1e-4, "max_shape": [100, 90], "binning": [2, 3], "orientation": 4, "splineFile": null})")
                                .detector;
  EXPECT_EQ(detector.orientation, Orientation::columns_flipped);
  EXPECT_EQ(frame_shape(detector), (Shape{50, 30}));
}

TEST(Poni, TheLastOfEqualKeysWinsInAnyCase) {
  EXPECT_EQ(parse("Detector: Eiger4M\r\r\n  DISTANCE :  +0.25 \r# Distance: 3\n").distance_m, 0.25);
}

TEST(Poni, WarnsOfUnknownKeys) {
  EXPECT_THAT(
      parse_poni(kPlacement + std::string("Detector: Eiger4M\nWavelenght: 1e-10"), "a.poni")
          .warnings,
      testing::ElementsAre(testing::HasSubstr("a.poni, line 8: the key 'Wavelenght' is unknown")));
}

TEST(Poni, RefusesByName) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"Detector: Eiger4M\nponi_version: 4", "a.poni, line 8: PONI version 4 is not supported"},
      {"Detector: Eiger4M\nParallax: True", "parallax correction is not supported"},
      {"PixelSize1: 1e-4\nPixelSize2: 1e-4\nSplineFile: f.spline", "spline distortion (f.spline)"},
      {"Detector: Eiger4M\nDetector_config: {\"splineFile\": \"f\"}", "spline distortion"},
      {"Detector: Eiger4M\nDetector_config: {\"radius\": 2}",
       "the setting 'radius' is not supported"},
      {"Detector: Eiger4M\nDetector_config: {\"orientation\": 5}",
       "orientation is 5, but must be 0, 1"},
      {"Detector: Eiger4M\nDetector_config: {\"max_shape\": [0, 4]}", "max_shape is [0,4]"},
      {"Detector: Eiger4M\nDetector_config: {", "not a JSON object"},
      {"Detector: Eiger5M", "the detector 'Eiger5M' is unknown"},
      {"Detector: ImXPadS10", "only flat, regular grids of pixels are"},
      {"Detector: Detector", "neither a detector model nor both pixel sizes"},
      {"Detector: Eiger4M\nDistance: 0,1", "write a decimal point, not a comma"},
      {"Detector: Eiger4M\nDistance: -1", "must be above 0"},
      {"Detector: Eiger4M\nRot1: nan", "not a number"},
      {"Detector Eiger4M", "expected 'key: value'"},
  };
  for (const auto& [lines, message] : cases)
    EXPECT_THAT([&] { parse(lines); }, throws_error_with(message));
  EXPECT_THAT([] { parse_poni("Detector: Eiger4M\nDistance: 1\n", "a.poni"); },
              throws_error_with("a.poni: has no Poni1"));
}

TEST(Detector, GapMasksHavePyfaisCounts) {
  const std::vector<std::pair<std::string, std::ptrdiff_t>> cases{
      {"Eiger4M", 250330},  {"eiger2 16m", 1250824},     {"Eiger2CdTe_4M", 268520},
      {"Pilatus100k", 0},   {"pilatus_2m_cdte", 211405}, {"Pilatus4_CdTe_1M", 71160},
      {"Pilatus6M", 526101}};
  for (const auto& [name, masked] : cases) {
    const Detector detector = named_detector(name, "");
    EXPECT_EQ(std::ranges::count(gap_mask(detector, frame_shape(detector).value_or(Shape{})), 1),
              masked)
        << name;
  }
}

TEST(DetectorSurface, AnUntiltedPointIsWhereTrigonometrySays) {
  Geometry geometry;
  geometry.detector.pixel1_m = geometry.detector.pixel2_m = 0.001;
  geometry.distance_m = 0.05;
  geometry.poni1_m = geometry.poni2_m = 0.0005;
  const DetectorSurface surface(geometry, {100, 100}, 1);
  const Position position = surface.centre(30, 40);
  EXPECT_DOUBLE_EQ(position.two_theta_rad(), std::numbers::pi / 4);
  EXPECT_DOUBLE_EQ(position.chi_rad(), std::atan(0.75));
  EXPECT_DOUBLE_EQ(surface.solid_angle(30, 40), std::pow(0.5, 1.5));
  EXPECT_DOUBLE_EQ(polarization(position, 0, 0), 0.75);
  EXPECT_DOUBLE_EQ(polarization(surface.centre(50, 0), 1, 0), 1);
}

TEST(Unit, QFollowsBraggsLawAllRoundTheSample) {
  for (const double two_theta : {1e-9, 0.01, 1.0, 1.6, 3.1}) {
    const double due = 4 * std::numbers::pi / 0.1 * std::sin(two_theta / 2);
    EXPECT_NEAR(coordinate::q_per_nm({std::sin(two_theta), 0, std::cos(two_theta)}, Beam(1e-10)),
                due, 1e-14 * due);
  }
}

}  // namespace
}  // namespace ringfold::test
