#include <algorithm>
#include <map>
#include <numbers>
#include <set>

#include "geometry/detector_models.hpp"
#include "geometry/detector_surface.hpp"
#include "geometry/nexus_detector.hpp"
#include "geometry/pixel_coordinate.hpp"
#include "geometry/poni.hpp"
#include "geometry/unit.hpp"
#include "platform/choice.hpp"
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
      {"Detector: Eiger4M\nParallax: True", "line 8: the parallax correction needs a sensor"},
      {"Detector: Eiger4M\nParallax: yes", "Parallax is 'yes', but must be True or False"},
      {"SplineFile: f.spline", "line 7: the spline file f.spline is missing"},
      {"Detector: NexusDetector", "needs a filename"},
      {R"(Detector_config: {"filename": "a.h5"})", "only NexusDetector takes a filename"},
      {R"(Detector_config: {"splineFile": 3})", "splineFile is 3, but must be text"},
      {R"(Detector_config: {"sensor": "Si"})", "but must be like {"},
      {R"(Detector_config: {"sensor": {"material": "Si", "thick": 1}})", "but must be like {"},
      {R"(Detector_config: {"sensor": {"material": "Si", "thickness": -1}})", "thickness is -1"},
      {"Detector: Eiger4M\nDetector_config: {\"radius\": 2}",
       "the setting 'radius' is not supported"},
      {"Detector: Eiger4M\nDetector_config: {\"orientation\": 5}",
       "orientation is 5, but must be 0, 1"},
      {"Detector: Eiger4M\nDetector_config: {\"max_shape\": [0, 4]}", "max_shape is [0,4]"},
      {"Detector: Eiger4M\nDetector_config: {", "not a JSON object"},
      {"Detector: Eiger5M", "the detector 'Eiger5M' is unknown"},
      {"Detector: ImXPadS10", "save it as NeXus"},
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

TEST(Polarization, AnOffsetTurnsThePlane) {
  const Position position{0.3, 0.4, 1.2};
  const double cosine = std::cos(position.two_theta_rad());
  const double turned = std::cos(2 * (position.chi_rad() + 0.7));
  EXPECT_DOUBLE_EQ(polarization(position, 0.9, 0.7),
                   (1 + cosine * cosine - 0.9 * turned * (1 - cosine * cosine)) / 2);
}

/// Straight lines are cubics too: x moves by 1 + x/4 pixels, and y by -y/8.
constexpr const char* kSpline = R"(SPATIAL DISTORTION SPLINE INTERPOLATION COEFFICIENTS

  VALID REGION
 0.0000000E+00 0.0000000E+00 0.1200000E+02 0.2400000E+02

  GRID SPACING, X-PIXEL SIZE, Y-PIXEL SIZE
 0.5000000E+03 0.1000000E+04 0.2000000E+04

  X-DISTORTION
  9 8
  0 0 0 0 6 12 12 12 12
  0 0 0 0 24 24 24 24
  1 1 1 1  1.5 1.5 1.5 1.5  2.5 2.5 2.5 2.5  3.5 3.5 3.5 3.5  4 4 4 4

  Y-DISTORTION
  8 8
  0 0 0 0 12 12 12 12
  0 0 0 0 24 24 24 24
  0-1-2-3 0-1-2-3 0-1-2-3 0-1-2-0.3000000E+01
)";

TEST(Spline, MovesAndStretchesEachPixel) {
  Geometry geometry;
  geometry.distance_m = 1e4;
  geometry.detector.set_spline(parse_spline(kSpline, "a.spline"));
  for (const std::size_t binning : {1U, 3U}) {
    geometry.detector.set_binning({binning, binning});
    const DetectorSurface surface(geometry, {24 / binning, 12 / binning}, 1);
    const auto size = static_cast<double>(binning);
    EXPECT_NEAR(surface.centre(5, 3).x, 1e-3 * (1 + 3.5 * size * 1.25), 1e-15);
    EXPECT_NEAR(surface.centre(5, 3).y, 2e-3 * 5.5 * size * 0.875, 1e-15);
    EXPECT_NEAR(surface.solid_angle(5, 3), 1.25 * 0.875, 1e-9);
  }
}

TEST(Spline, RefusesWithTheLineAndTheCause) {
  const std::vector<std::array<std::string, 3>> cases{
      {"VALID REGION", "REGION", "a.spline: has no VALID REGION"},
      {"0.1200000E+02", "0", "line 3: VALID REGION is 24x0 pixels"},
      {"0.1000000E+04", "-1", "line 6: the pixel sizes must be above 0"},
      {"9 8", "7 8", "line 9: X-DISTORTION must start with two counts of knots"},
      {"4 4 4 4", "4 4 4", "line 9: X-DISTORTION has 38 numbers, but needs 39"},
      {"0 6 12", "0 16 12", "line 9: the knots of X-DISTORTION do not rise"},
      {"2.5", "NaN", "line 13: 'NaN' is not a number"},
      {"Y-DIS", "X-DIS", "line 15: X-DISTORTION comes a second time"},
  };
  for (const auto& [from, to, message] : cases) {
    std::string text = kSpline;
    text.replace(text.find(from), from.size(), to);
    EXPECT_THAT([&] { parse_spline(text, "a.spline"); }, throws_error_with(message));
  }
}

TEST(Spline, NoPartOfAFileIsTakenForTheWhole) {
  const std::string_view text = kSpline;
  EXPECT_EQ(parse_spline(text.substr(0, text.size() - 1), "a").row_shift.coefficients.back(), -3);
  for (std::size_t length = 0; length < text.size() - 1; ++length)
    EXPECT_THROW(parse_spline(text.substr(0, length), "a.spline"), Error) << length;
}

TEST(Poni, ListsTheSplineBesideIt) {
  const TemporaryFolder folder;
  folder.write("a.spline", kSpline);
  const PoniFile poni =
      parse_poni(kPlacement + std::string("SplineFile: a.spline"), folder / "a.poni");
  EXPECT_THAT(poni.linked_files, testing::ElementsAre(folder / "a.spline"));
  EXPECT_EQ(poni.linked_content, kSpline);
}

TEST(NexusDetector, TheFingerprintChangesWithOneValue) {
  Detector detector;
  std::set<std::string> seen{fingerprint(detector)};
  for (const std::uint8_t last : {std::uint8_t{0}, std::uint8_t{1}}) {
    detector.mask = std::make_shared<std::vector<std::uint8_t>>(std::vector<std::uint8_t>{0, last});
    EXPECT_TRUE(seen.insert(fingerprint(detector)).second);
  }
  for (const float last_m : {0.F, 1e-9F}) {
    CornerTable table{{1, 2}, Buffer<PixelCorners>(2, PixelCorners{})};
    table.pixels[1][3].fast_m = last_m;
    detector.corners = std::make_shared<CornerTable>(table);
    EXPECT_TRUE(seen.insert(fingerprint(detector)).second);
  }
}

TEST(Sensor, AttenuationJumpsAtAnEdge) {
  EXPECT_NEAR(attenuation_per_m("Si", 1e-10, Interpolation::straight_line), 5262.01, 0.01);
  EXPECT_NEAR(attenuation_per_m("Ge", 1.23984198e-9 / 11.10, Interpolation::straight_line),
              28.11 * 532.7, 30);
  EXPECT_NEAR(attenuation_per_m("Ge", 1.23984198e-9 / 11.104, Interpolation::straight_line),
              198.1 * 532.7, 30);
}

TEST(Sensor, AttenuationFollowsAPowerLawBetweenTheEnergiesOfTheTable) {
  EXPECT_NEAR(attenuation_per_m("Si", 1e-10, Interpolation::power_law), 4207, 1);
  EXPECT_NEAR(attenuation_per_m("Gallium Arsenide", 1e-10, Interpolation::power_law), 80051, 10);
  EXPECT_NEAR(attenuation_per_m("cdte", 1e-10, Interpolation::power_law), 45403, 10);
}

TEST(Parallax, UndoesTheDriftInAThickSensor) {
  Geometry geometry;
  geometry.distance_m = 0.1;
  geometry.wavelength_m = 1e-10;
  geometry.detector.sensor = {"Si", std::nullopt};
  const Parallax parallax(geometry);
  const double recorded_m = 0.1 + std::sqrt(0.5) / 5262.01;
  EXPECT_NEAR(recorded_m * parallax.contraction(recorded_m), 0.1, 2e-10);
  EXPECT_EQ(parallax.contraction(0), 1);
  EXPECT_NEAR(1e3 * parallax.contraction(1e3), 1e3 - 1 / 5262.01, 1e-8);
}

TEST(PixelCoordinate, CornersGoDownThenRight) {
  Geometry geometry;
  geometry.detector.set_pixel_size(3, 4);
  const DetectorSurface surface(geometry, {2, 3}, 1);
  const PixelCoordinate radius(surface, choose(kUnits, "r_mm", ""), {}, {true, true}, 2);
  EXPECT_THAT(radius.corners(0, 0), testing::ElementsAre(0, 3, 5, 4));
  EXPECT_EQ(radius.corners(1, 2)[2], std::sqrt(180.F));
  EXPECT_EQ(radius.centre(1, 1), 7.5);
  EXPECT_THAT([&] { PixelCoordinate(surface, kUnits[2], {}, {true, false}, 1); },
              throws_error_with("q_nm^-1 needs a wavelength"));
}

TEST(Unit, EachHasItsValueAtSixtyDegrees) {
  constexpr double kPi = std::numbers::pi;
  // At 1 Å, 2θ = 60° gives d = 1 Å. χ is 30°.
  const Position position{0.75, std::numbers::sqrt3 / 4, 0.5};
  const double q = 20 * kPi;
  const double qx = 2 * q * std::sin(std::atan(1.5) / 2);
  const double qy = 2 * q * std::sin(std::atan(std::sqrt(0.75)) / 2);
  const double qip = q * std::hypot(0.75, 0.5);
  const double qoop = q * position.y;
  // clang-format off
  const std::map<std::string_view, double> due{
      {"2th_deg", 60}, {"2th_rad", kPi / 3}, {"chi_deg", 30}, {"chi_rad", kPi / 6},
      {"q_nm^-1", q}, {"q_A^-1", q / 10}, {"r_m", std::sqrt(0.75)}, {"r_mm", std::sqrt(75e4)},
      {"d_m", 1e-10}, {"d_nm", 0.1}, {"d_A", 1}, {"d*2_nm^-2", 100}, {"d*2_A^-2", 1},
      {"log10(q.m)_None", 9 + std::log10(q)}, {"log(q.nm)_None", std::log(q)},
      {"log(1+q.nm)_None", std::log(1 + q)}, {"log(1+q.A)_None", std::log(1 + q / 10)},
      {"arcsinh(q.nm)_None", std::asinh(q)}, {"arcsinh(q.A)_None", std::asinh(q / 10)},
      {"qx_nm^-1", qx}, {"qx_A^-1", qx / 10}, {"qy_nm^-1", qy}, {"qy_A^-1", qy / 10},
      {"qip_nm^-1", qip}, {"qip_A^-1", qip / 10}, {"qoop_nm^-1", qoop}, {"qoop_A^-1", qoop / 10}};
  // clang-format on
  ASSERT_EQ(due.size(), kUnits.size());
  for (const Unit& unit : kUnits) {
    const double value = unit.coordinate(position, Beam(1e-10)) * unit.scale;
    EXPECT_NEAR(value / due.at(unit.name), 1, 1e-14) << unit.name;
  }
}

TEST(Unit, ASpecularReflectionLiesOnTheSamplesNormal) {
  constexpr double kAngle = 0.2;
  const double up = std::sin(2 * kAngle);
  const std::array<std::array<double, 2>, 8> across{
      {{0, up}, {0, up}, {0, -up}, {0, -up}, {-up, 0}, {up, 0}, {up, 0}, {-up, 0}}};
  int orientation = 0;
  for (const auto& [x, y] : across) {
    const Position position{x, y, std::cos(2 * kAngle)};
    const Beam beam(1e-10, {kAngle, 0, ++orientation});
    const double q = coordinate::q_per_nm(position, beam);
    EXPECT_NEAR(coordinate::qoop_per_nm(position, beam), q, 1e-13) << orientation;
    EXPECT_NEAR(coordinate::qip_per_nm(position, beam), 0, 1e-13) << orientation;
    const Beam tilted(1e-10, {kAngle, 0.3, orientation});
    EXPECT_NEAR(coordinate::qoop_per_nm(position, tilted), q * std::cos(0.3), 1e-13);
    EXPECT_NEAR(coordinate::qip_per_nm(position, tilted), q * std::sin(0.3), 1e-13);
  }
  EXPECT_THAT([] { Beam(1e-10, {0, 0, 9}); }, throws_error_with("must be 1 to 8"));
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
