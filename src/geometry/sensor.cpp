#include "geometry/sensor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "platform/choice.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

struct Entry {
  double energy_kev;
  double cm2_per_g;
};

// Mass attenuation coefficients µ/ρ from NIST's X-ray attenuation tables, at the energies that
// pyFAI lists, up to 300 keV. An energy that comes twice is an absorption edge.
// NOLINTBEGIN(modernize-use-std-numbers): one of germanium's edges is at √2 keV by chance.
// clang-format off
constexpr auto kSi = std::to_array<Entry>({
    {1, 1570}, {1.5, 535.5}, {1.8389, 309.2}, {1.8389, 3192}, {2, 2777}, {3, 978.4}, {4, 452.9},
    {5, 245}, {6, 147}, {8, 64.68}, {10, 33.89}, {15, 10.34}, {20, 4.464}, {30, 1.436},
    {40, 0.7012}, {50, 0.4385}, {60, 0.3207}, {80, 0.2228}, {100, 0.1835}, {150, 0.1448},
    {200, 0.1275}, {300, 0.1082},
});
constexpr auto kGe = std::to_array<Entry>({
    {1, 1893}, {1.10304, 1502}, {1.2167, 1190}, {1.2167, 4389}, {1.23215, 4734}, {1.2478, 4974},
    {1.2478, 6698}, {1.32844, 6348}, {1.4143, 5554}, {1.4143, 6287}, {1.5, 5475}, {2, 2711},
    {3, 961.3}, {4, 449.7}, {5, 247.2}, {6, 150.9}, {8, 68.9}, {10, 37.42}, {11.1031, 28.11},
    {11.1031, 198.1}, {15, 91.52}, {20, 42.22}, {30, 13.85}, {40, 6.207}, {50, 3.335}, {60, 2.023},
    {80, 0.9501}, {100, 0.555}, {150, 0.2491}, {200, 0.1661}, {300, 0.1131},
});
constexpr auto kGaAs = std::to_array<Entry>({
    {1, 1917}, {1.05613, 1685}, {1.1154, 1481}, {1.1154, 2772}, {1.12877, 3180}, {1.1423, 3532},
    {1.1423, 4372}, {1.21752, 4130}, {1.2977, 3657}, {1.2977, 4066}, {1.31034, 3971},
    {1.3231, 3879}, {1.3231, 5652}, {1.34073, 5525}, {1.3586, 5415}, {1.3586, 6266}, {1.5, 5159},
    {1.5265, 4939}, {1.5265, 5278}, {2, 2731}, {3, 970.2}, {4, 453.9}, {5, 249.5}, {6, 152.4},
    {8, 69.6}, {10, 37.8}, {10.3671, 34.25}, {10.3671, 126}, {11.0916, 105.9}, {11.8667, 88.99},
    {11.8667, 168.5}, {15, 92.2}, {20, 42.58}, {30, 13.97}, {40, 6.262}, {50, 3.365}, {60, 2.042},
    {80, 0.9587}, {100, 0.5598}, {150, 0.2509}, {200, 0.1671}, {300, 0.1137},
});
constexpr auto kCdTe = std::to_array<Entry>({
    {1, 7927}, {1.003, 7875}, {1.006, 7824}, {1.006, 8014}, {1.5, 3291}, {2, 1664}, {3, 614.6},
    {3.5375, 406.4}, {3.5375, 778.7}, {3.63101, 730}, {3.727, 684}, {3.727, 860.1}, {4, 723},
    {4.018, 715.1}, {4.018, 793.4}, {4.17657, 722.1}, {4.3414, 656.2}, {4.3414, 932.8},
    {4.47465, 873.9}, {4.612, 813.5}, {4.612, 943.8}, {4.7728, 870.2}, {4.9392, 799.9},
    {4.9392, 865.3}, {5, 839.2}, {6, 528.6}, {8, 249.2}, {10, 138.1}, {15, 46.57}, {20, 21.44},
    {26.7112, 9.834}, {26.7112, 29.43}, {30, 21.82}, {31.8138, 18.73}, {31.8138, 34.92}, {40, 19.3},
    {50, 10.67}, {60, 6.542}, {80, 3.019}, {100, 1.671}, {150, 0.6071}, {200, 0.3246},
    {300, 0.1628},
});
constexpr auto kCzt = std::to_array<Entry>({
    {1, 7603}, {1.003, 7553}, {1.006, 7505}, {1.006, 7682}, {1.02, 7454}, {1.02, 7556},
    {1.031, 7437}, {1.043, 7345}, {1.043, 7432}, {1.116, 6428}, {1.194, 5564}, {1.194, 5615},
    {1.5, 3364}, {2, 1698}, {3, 624.8}, {3.538, 412.1}, {3.538, 769.6}, {3.631, 721.5},
    {3.727, 676.1}, {3.727, 845.3}, {4, 710.4}, {4.018, 702.5}, {4.018, 779}, {4.177, 706.8},
    {4.341, 641.4}, {4.341, 901.6}, {4.475, 841.8}, {4.612, 786.1}, {4.612, 908.6}, {4.773, 836.7},
    {4.939, 770.6}, {4.939, 832.2}, {5, 807.2}, {6, 508.1}, {8, 239.4}, {9.659, 145.4},
    {9.659, 156.3}, {10, 142.7}, {15, 48.25}, {20, 22.21}, {26.71, 10.17}, {26.71, 28.99},
    {30, 21.48}, {31.81, 18.45}, {31.81, 33.68}, {40, 18.59}, {50, 10.27}, {60, 6.298}, {80, 2.907},
    {100, 1.611}, {150, 0.5881}, {200, 0.3163}, {300, 0.1603},
});
constexpr auto kSe = std::to_array<Entry>({
    {1, 2317}, {1.19825, 1512}, {1.4358, 981.4}, {1.4358, 4347}, {1.45586, 4057}, {1.4762, 3907},
    {1.4762, 5186}, {1.5, 5336}, {1.6539, 4342}, {1.6539, 4915}, {2, 3098}, {3, 1116}, {4, 525.2},
    {5, 289.6}, {6, 177.3}, {8, 81.16}, {10, 44.14}, {12.6578, 23.18}, {12.6578, 158.9},
    {15, 103.3}, {20, 48.18}, {30, 15.96}, {40, 7.184}, {50, 3.864}, {60, 2.341}, {80, 1.09},
    {100, 0.6278}, {150, 0.2703}, {200, 0.1742}, {300, 0.1144},
});
constexpr auto kGd2O2S = std::to_array<Entry>({
    {1, 2497}, {1.08867, 2103}, {1.1852, 1765}, {1.1852, 1984}, {1.20109, 2465}, {1.2172, 3644},
    {1.2172, 4311}, {1.5, 4390}, {1.544, 4092}, {1.544, 4699}, {1.61454, 4235}, {1.6883, 3819},
    {1.6883, 4046}, {1.78195, 3585}, {1.8808, 3175}, {1.8808, 3311}, {2, 2883}, {2.472, 1752},
    {2.472, 1909}, {3, 1205}, {4, 591.6}, {5, 337.1}, {6, 211.8}, {7.2428, 130.6}, {7.2428, 331.2},
    {7.57876, 299.4}, {7.9303, 262.5}, {7.9303, 353.9}, {8, 347}, {8.3756, 309.6}, {8.3756, 356},
    {10, 228.5}, {15, 79.02}, {20, 36.89}, {30, 12.54}, {40, 5.854}, {50, 3.274}, {50.2391, 3.234},
    {50.2391, 15.55}, {60, 9.815}, {80, 4.666}, {100, 2.613}, {150, 0.9381}, {200, 0.4812},
    {300, 0.2185},
});
constexpr auto kBaFBrI = std::to_array<Entry>({
    {1, 6710}, {1.06, 5860}, {1.06, 6470}, {1.07, 6400}, {1.07, 6340}, {1.07, 6360}, {1.1, 5970},
    {1.14, 5600}, {1.14, 5850}, {1.21, 5090}, {1.29, 4430}, {1.29, 4580}, {1.5, 3280}, {1.55, 3040},
    {1.55, 3980}, {1.57, 3790}, {1.6, 3600}, {1.6, 4020}, {1.69, 3540}, {1.78, 3120}, {1.78, 3260},
    {2, 2490}, {3, 915}, {4, 440}, {4.56, 314}, {4.56, 353}, {4.7, 326}, {4.85, 302}, {4.85, 320},
    {5, 297}, {5.19, 270}, {5.19, 279}, {5.22, 275}, {5.25, 271}, {5.25, 495}, {5.43, 454},
    {5.62, 417}, {5.62, 522}, {5.8, 483}, {5.99, 446}, {5.99, 498}, {6, 496}, {8, 238}, {10, 132},
    {13.5, 59.7}, {13.5, 94.6}, {15, 71.6}, {20, 33.4}, {30, 11.2}, {33.2, 8.53}, {33.2, 10.8},
    {35.2, 9.2}, {37.4, 7.83}, {37.4, 21.2}, {40, 17.8}, {50, 9.96}, {60, 6.13}, {80, 2.86},
    {100, 1.59},
});
// clang-format on
// NOLINTEND(modernize-use-std-numbers)

struct Material {
  std::string_view name;
  /// Detectors write this, here in lower case and without spaces.
  std::string_view long_name;
  double density_g_per_cm3;
  std::span<const Entry> table;
};

constexpr auto kMaterials = std::to_array<Material>({
    {"Si", "silicon", 2.329, kSi},
    {"Ge", "germanium", 5.327, kGe},
    {"GaAs", "galliumarsenide", 5.3176, kGaAs},
    {"CdTe", "cadmiumtelluride", 5.85, kCdTe},
    {"CZT", "cdznte", 5.75, kCzt},
    {"Se", "selenium", 4.26, kSe},
    {"Gd2O2S", "gadox", 7.32, kGd2O2S},
    {"BaFBr0.85I0.15", "bafbri", 3.18, kBaFBrI},
});

/// Planck's constant times the speed of light.
constexpr double kHcKevM = 1.2398419843320026e-9;

const Material& find_material(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase(plain, ' ');
  for (const Material& material : kMaterials) {
    if (to_lower(material.name) == plain || material.long_name == plain) return material;
  }
  fail("the sensor material '{}' is unknown; choose from {}", excerpt(name),
       list_names(kMaterials));
}

}  // namespace

Sensor parse_sensor(std::string_view text) {
  text = trim(text);
  const std::size_t space = text.rfind(' ');
  const auto microns =
      space == std::string_view::npos ? std::nullopt : parse_number<double>(text.substr(space + 1));
  if (!microns) fail("'{}' is not a material and micrometres, as in Si 450", excerpt(text));
  return checked_sensor({std::string(text.substr(0, space)), *microns * 1e-6});
}

std::string to_string(const Sensor& sensor) {
  return fmt::format("{} {:.6g}", sensor.material, sensor.thickness_m.value_or(INFINITY) * 1e6);
}

Sensor checked_sensor(Sensor sensor) {
  // A number in millimetres or in metres lies below this range.
  constexpr double kThinnestMicrons = 5;
  constexpr double kThickestMicrons = 20'000;
  sensor.material = find_material(sensor.material).name;
  const double microns = sensor.thickness_m.value_or(0) * 1e6;
  if (!(microns >= kThinnestMicrons && microns <= kThickestMicrons)) {
    fail("a sensor is from {} to {} micrometres thick, and not {:g}", kThinnestMicrons,
         kThickestMicrons, microns);
  }
  return sensor;
}

double attenuation_per_m(std::string_view material, double wavelength_m,
                         Interpolation interpolation) {
  const auto& [name, long_name, density_g_per_cm3, table] = find_material(material);
  const double energy_kev = kHcKevM / wavelength_m;
  const auto above = std::ranges::upper_bound(table, energy_kev, {}, &Entry::energy_kev);
  if (above == table.begin() || above == table.end()) {
    fail("the attenuation of {} is known from {} to {} keV, but the wavelength means {:.5g} keV",
         name, table.front().energy_kev, table.back().energy_kev, energy_kev);
  }
  const Entry& below = *(above - 1);
  if (interpolation == Interpolation::straight_line) {
    const double share = (energy_kev - below.energy_kev) / (above->energy_kev - below.energy_kev);
    return 100 * density_g_per_cm3 * std::lerp(below.cm2_per_g, above->cm2_per_g, share);
  }
  const double exponent =
      std::log(above->cm2_per_g / below.cm2_per_g) / std::log(above->energy_kev / below.energy_kev);
  return 100 * density_g_per_cm3 * below.cm2_per_g *
         std::pow(energy_kev / below.energy_kev, exponent);
}

}  // namespace ringfold
