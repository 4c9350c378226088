#include "geometry/detector_models.hpp"

#include <algorithm>
#include <array>

#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

// Names are written here as they are looked up: in lower case, without spaces, underscores or
// hyphens. A space separates aliases.

struct Family {
  std::string_view name;
  double pixel_m;
  ModuleGrid grid;
  Markers markers;
};

// The seam is that of the family's CdTe models.
constexpr Family kEiger{"eiger", 75e-6, {{514, 1030}, {37, 10}, 0}, Markers::dectris};
constexpr Family kEiger2{"eiger2", 75e-6, {{512, 1028}, {38, 12}, 2}, Markers::dectris};
constexpr Family kPilatus{"pilatus", 172e-6, {{195, 487}, {17, 7}, 3}, Markers::dectris};
constexpr Family kPilatus4{"pilatus4", 150e-6, {{255, 513}, {20, 7}, 1}, Markers::dectris};
constexpr Family kJungfrau{"jungfrau", 75e-6, {{514, 1030}, {36, 8}, 0}, Markers::window};
constexpr Family kMaxipix{"maxipix", 55e-6, {{256, 256}, {4, 4}, 0}, Markers::unknown};
constexpr Family kLambda{"lambda", 55e-6, {{256, 256}, {4, 4}, 0}, Markers::unknown};

struct ModularModel {
  const Family* family;
  std::string_view sizes;
  /// Empty where the PONI file or the frames give it.
  Shape shape;
};

constexpr auto kModularModels = std::to_array<ModularModel>({
    {&kEiger, "", {}},
    {&kEiger, "500k", {514, 1030}},
    {&kEiger, "1m", {1065, 1030}},
    {&kEiger, "4m", {2167, 2070}},
    {&kEiger, "9m", {3269, 3110}},
    {&kEiger, "16m", {4371, 4150}},
    {&kEiger2, "", {}},
    {&kEiger2, "250k", {512, 512}},
    {&kEiger2, "500k", {512, 1028}},
    {&kEiger2, "1m", {1062, 1028}},
    {&kEiger2, "1mw", {512, 2068}},
    {&kEiger2, "2mw", {512, 4148}},
    {&kEiger2, "4m", {2162, 2068}},
    {&kEiger2, "9m", {3262, 3108}},
    {&kEiger2, "16m", {4362, 4148}},
    {&kPilatus, "", {}},
    {&kPilatus, "100k", {195, 487}},
    {&kPilatus, "200k", {407, 487}},
    {&kPilatus, "300k", {619, 487}},
    {&kPilatus, "300kw", {195, 1475}},
    {&kPilatus, "900k", {619, 1475}},
    {&kPilatus, "900kw", {195, 4439}},
    {&kPilatus, "1m", {1043, 981}},
    {&kPilatus, "2m", {1679, 1475}},
    {&kPilatus, "6m", {2527, 2463}},
    {&kPilatus4, "", {}},
    {&kPilatus4, "260k", {530, 513}},
    {&kPilatus4, "260kw", {255, 1033}},
    {&kPilatus4, "1m", {1080, 1033}},
    {&kPilatus4, "2m", {1630, 1553}},
    {&kPilatus4, "4m", {2180, 2073}},
    {&kJungfrau, "1m", {1064, 1030}},
    {&kJungfrau, "4m", {2164, 2068}},
    {&kMaxipix, " 1x1", {256, 256}},
    {&kMaxipix, "2x2", {516, 516}},
    {&kMaxipix, "5x1", {256, 1296}},
    {&kLambda, "60k", {256, 256}},
    {&kLambda, "250k", {516, 516}},
    {&kLambda, "750k", {516, 1556}},
    {&kLambda, "2m", {1556, 1556}},
    {&kLambda, "7m5 7.5m", {2596, 2596}},
    {&kLambda, "10m", {2596, 4676}},
});

/// The pixel size at binning 1, 2, 3 and so on; 0 where there is no such mode.
using BinnedPixels = std::array<double, 10>;

constexpr BinnedPixels kPerkin{100e-6, 200e-6, 0, 400e-6};
constexpr BinnedPixels kPixium{154e-6, 308e-6, 0, 616e-6};
constexpr BinnedPixels kRayonix15{15.625e-6, 31.25e-6, 46.875e-6, 62.5e-6, 78.125e-6,
                                  93.75e-6,  0,        125e-6,    0,       156.25e-6};
constexpr BinnedPixels kRayonix32{32e-6, 64e-6, 0, 128e-6, 0, 0, 0, 256e-6};
constexpr BinnedPixels kRayonix36{36.621e-6, 73.242e-6, 109.971e-6, 146.484e-6,
                                  0,         0,         0,          292.969e-6};
constexpr BinnedPixels kRayonix39{39.0625e-6, 78.125e-6, 117.1875e-6, 156.25e-6, 195.3125e-6,
                                  234.375e-6, 0,         312.5e-6,    0,         390.625e-6};
constexpr BinnedPixels kRayonix44{44.2708e-6, 88.5417e-6, 132.8125e-6, 177.0833e-6, 221.3542e-6,
                                  265.625e-6, 0,          354.1667e-6, 0,           442.7083e-6};
constexpr BinnedPixels kRayonix48{48e-6, 96e-6, 144e-6, 192e-6, 0, 0, 0, 384e-6};
constexpr BinnedPixels kRayonixSx165{39.5e-6, 79e-6, 118.616e-6, 158e-6, 0, 0, 0, 316e-6};
constexpr BinnedPixels kRayonixMx325{39.673e-6, 79.346e-6, 119.135e-6, 158.691e-6,
                                     0,         0,         0,          317.383e-6};

struct SolidModel {
  std::string_view names;
  Shape full_shape;
  BinnedPixels pixels_m;
  std::size_t usual_binning = 1;
  bool round = false;
};

constexpr auto kSolidModels = std::to_array<SolidModel>({
    {"adscq4 quantum4", {2304, 2304}, {51e-6}},
    {"adscq210 quantum210", {4096, 4096}, {51e-6}},
    {"adscq270 quantum270", {4168, 4168}, {51e-6}},
    {"adscq315 quantum315", {6144, 6144}, {51e-6}},
    {"apex2 apexii bruker", {1024, 1024}, {120e-6}},
    {"basler aca1300", {966, 1296}, {3.75e-6}},
    {"dexela2923", {3888, 3072}, {75e-6}},
    {"fairchild condor fairchildcondor486:90", {4096, 4096}, {15e-6}},
    {"frelon", {2048, 2048}, {50e-6}},
    {"hf130k", {256, 512}, {150e-6}},
    {"hf262k", {512, 512}, {150e-6}},
    {"hf1m", {1024, 1024}, {150e-6}},
    {"hf2m hf2.4m", {1536, 1536}, {150e-6}},
    {"hf4m", {2048, 2048}, {150e-6}},
    {"hf9m hf9.4m", {3072, 3072}, {150e-6}},
    {"lambda9m", {3868, 3227}, {55e-6}},
    {"mar555", {3072, 2560}, {139e-6}},
    {"perkin perkindetector perkinelmer", {4096, 4096}, kPerkin, 2},
    {"pixium pixium4700 pixium4700detector thaleselectronics", {1910, 2480}, kPixium, 2},
    {"raspberrypi5m picamv1", {1944, 2592}, {1.4e-6}},
    {"raspberrypi8m picamv2", {2464, 3280}, {1.12e-6}},
    {"raspberrypi12m picamhq", {3040, 4056}, {1.55e-6}},
    {"rayonix133 mar133", {4096, 4096}, kRayonix32, 2, true},
    {"rayonixlx170 rayonixlx170hs", {1920, 3840}, kRayonix44},
    {"rayonixlx255 rayonixlx225hs rayonixlx255hs", {1920, 5760}, kRayonix44},
    {"rayonixmx170 rayonixmx170hs", {3840, 3840}, kRayonix44},
    {"rayonixmx225 mar225", {6144, 6144}, kRayonix36, 2},
    {"rayonixmx225hs", {5760, 5760}, kRayonix39, 2},
    {"rayonixmx300 mar300", {8192, 8192}, kRayonix36, 2},
    {"rayonixmx300hs", {7680, 7680}, kRayonix39, 2},
    {"rayonixmx325", {8192, 8192}, kRayonixMx325, 2},
    {"rayonixmx340hs", {7680, 7680}, kRayonix44, 2},
    {"rayonixmx425hs", {9600, 9600}, kRayonix44},
    {"rayonixsx30hs", {1920, 1920}, kRayonix15},
    {"rayonixsx85hs", {1920, 1920}, kRayonix44},
    {"rayonixsx165 mar165", {4096, 4096}, kRayonixSx165, 1, true},
    {"rayonixsx200", {4096, 4096}, kRayonix48},
    {"titan agilenttitan oxdtitan titan2kx2k", {2048, 2048}, {60e-6}},
});

constexpr std::string_view kIrregularModels =
    "aarhus cirpad xcirpad d5 xpadflat xpads540flat imxpads10 imxpads70 imxpads70v imxpads140 "
    "jungfrau jungfrau500k jungfrau8m jungfrau16mcor rapid rapidii";
constexpr std::string_view kHexagonalModels = "pixirad1 pixirad2 pixirad4 pixirad8";

bool is_among(std::string_view key, std::string_view names) {
  return std::ranges::count(split(names, ' '), key) > 0;
}

std::optional<Detector> modular_detector(std::string key) {
  // "CdTe" stands before the size in some aliases and after it in others.
  constexpr std::string_view kCdte = "cdte";
  const std::size_t cdte_at = key.find(kCdte);
  const bool cdte = cdte_at != std::string::npos;
  if (cdte) key.erase(cdte_at, kCdte.size());

  for (const ModularModel& model : kModularModels) {
    const Family& family = *model.family;
    if (!key.starts_with(family.name) || !is_among(key.substr(family.name.size()), model.sizes))
      continue;
    if (cdte && family.grid.seam_columns == 0) break;
    Detector detector;
    detector.pixel1_m = detector.pixel2_m = family.pixel_m;
    if (model.shape.pixels() > 0) detector.full_shape = model.shape;
    detector.modules = {family.grid.module, family.grid.gap, cdte ? family.grid.seam_columns : 0};
    detector.markers = family.markers;
    return detector;
  }
  return std::nullopt;
}

Detector solid_detector(const SolidModel& model) {
  Detector detector;
  detector.pixel1_m = detector.pixel2_m = model.pixels_m.at(model.usual_binning - 1);
  detector.full_shape = model.full_shape;
  detector.binning = {model.usual_binning, model.usual_binning};
  detector.round = model.round;
  detector.bins_freely = true;
  if (model.pixels_m[1] == 0) return detector;
  for (std::size_t factor = 1; factor <= model.pixels_m.size(); ++factor) {
    if (model.pixels_m.at(factor - 1) == 0) continue;
    detector.modes.push_back({{model.full_shape.rows / factor, model.full_shape.columns / factor},
                              {factor, factor},
                              model.pixels_m.at(factor - 1)});
  }
  return detector;
}

/// An image plate, scanned to one of four diameters at one of two pitches.
Detector mar345() {
  Detector detector;
  detector.round = true;
  for (const std::size_t side : {3450U, 3000U, 2400U, 1800U})
    detector.modes.push_back({{side, side}, {1, 1}, 100e-6});
  for (const std::size_t side : {2300U, 2000U, 1600U, 1200U})
    detector.modes.push_back({{side, side}, {1, 1}, 150e-6});
  detector.set_pixel_size(100e-6, 100e-6);
  return detector;
}

Detector mythen() {
  Detector detector;
  detector.set_pixel_size(8e-3, 50e-6);
  detector.full_shape = {1, 1280};
  return detector;
}

std::optional<Detector> find_detector(const std::string& key) {
  if (key == "detector") return Detector{};
  if (is_among(key, "mar345 mar3450")) return mar345();
  if (is_among(key, "mythen mythen1280")) return mythen();
  for (const SolidModel& model : kSolidModels) {
    if (is_among(key, model.names)) return solid_detector(model);
  }
  return modular_detector(key);
}

}  // namespace

Detector named_detector(std::string_view name, const std::string& place) {
  std::string key = to_lower(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  if (std::optional<Detector> detector = find_detector(key)) {
    detector->name = name;
    detector->masks_beyond_spline = key == "frelon";
    return *detector;
  }
  if (is_among(key, kIrregularModels)) {
    fail(
        "{0}: the detector '{1}' is not known by name, as only flat, regular grids of pixels are; "
        "save it as NeXus with pyFAI.detector_factory('{1}').save('detector.h5'), and write "
        "'Detector: detector.h5'",
        place, excerpt(name));
  }
  if (is_among(key, kHexagonalModels)) {
    fail(
        "{}: the detector '{}' has hexagonal pixels: only flat, regular grids and tables of "
        "four-cornered pixels are supported",
        place, excerpt(name));
  }
  fail(
      "{}: the detector '{}' is unknown; name one of pyFAI's models, or 'Detector' with its pixel "
      "sizes",
      place, excerpt(name));
}

}  // namespace ringfold
