#include "geometry/detector.hpp"

#include <array>

#include "base/text.hpp"

namespace ringfold {
namespace {

struct Family {
  std::string_view name;
  double pixel_m;
  Shape module;
  Shape gap;
  /// 0 if the family has no CdTe models.
  std::size_t cdte_seam_columns;
};

constexpr Family kEiger{"eiger", 75e-6, {514, 1030}, {37, 10}, 0};
constexpr Family kEiger2{"eiger2", 75e-6, {512, 1028}, {38, 12}, 2};
constexpr Family kPilatus{"pilatus", 172e-6, {195, 487}, {17, 7}, 3};
constexpr Family kPilatus4{"pilatus4", 150e-6, {255, 513}, {20, 7}, 1};

struct Model {
  const Family* family;
  std::string_view size;
  /// Empty for the bare family name.
  Shape shape;
};

constexpr auto kModels = std::to_array<Model>({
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
});

/// Aliases differ in case and punctuation alone.
std::string lookup_key(std::string_view name) {
  std::string key = to_lower(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return key;
}

/// Which of `count` binned rows or columns touch a gap or a seam.
std::vector<std::uint8_t> dead_lines(std::size_t count, std::size_t binning, std::size_t module,
                                     std::size_t gap, std::size_t seam) {
  const std::size_t seam_begin = module / 2 - seam / 2;
  std::vector<std::uint8_t> dead(count, 0);
  for (std::size_t line = 0; line < count * binning; ++line) {
    const std::size_t place = line % (module + gap);
    if (place >= module || (place >= seam_begin && place < seam_begin + seam)) {
      dead[line / binning] = 1;
    }
  }
  return dead;
}

}  // namespace

std::optional<Detector> find_detector(std::string_view name) {
  std::string key = lookup_key(name);
  if (key == "detector") return Detector{};

  // "CdTe" stands before the size in some aliases and after it in others.
  constexpr std::string_view kCdte = "cdte";
  const std::size_t cdte_at = key.find(kCdte);
  const bool cdte = cdte_at != std::string::npos;
  if (cdte) key.erase(cdte_at, kCdte.size());

  for (const Model& model : kModels) {
    const Family& family = *model.family;
    if (key != std::string(family.name).append(model.size)) continue;
    if (cdte && family.cdte_seam_columns == 0) break;
    Detector detector;
    detector.name = name;
    detector.pixel1_m = detector.pixel2_m = family.pixel_m;
    if (!model.size.empty()) detector.full_shape = model.shape;
    detector.modules = {family.module, family.gap, cdte ? family.cdte_seam_columns : 0};
    return detector;
  }
  return std::nullopt;
}

std::optional<Shape> frame_shape(const Detector& detector) {
  if (!detector.full_shape) return std::nullopt;
  return Shape{detector.full_shape->rows / detector.binning.rows,
               detector.full_shape->columns / detector.binning.columns};
}

std::vector<std::uint8_t> gap_mask(const Detector& detector, Shape shape) {
  std::vector<std::uint8_t> mask(shape.pixels(), 0);
  if (!detector.modules) return mask;
  const ModuleGrid& grid = *detector.modules;
  const auto rows =
      dead_lines(shape.rows, detector.binning.rows, grid.module.rows, grid.gap.rows, 0);
  const auto columns = dead_lines(shape.columns, detector.binning.columns, grid.module.columns,
                                  grid.gap.columns, grid.seam_columns);
  std::size_t pixel = 0;
  for (const std::uint8_t row : rows) {
    for (const std::uint8_t column : columns) mask[pixel++] = row | column;
  }
  return mask;
}

}  // namespace ringfold
