// PONI files, and detectors that pyFAI describes.
#include <nanobind/stl/map.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "binding.hpp"
#include "geometry/detector_models.hpp"
#include "geometry/pixel_coordinate.hpp"
#include "geometry/poni.hpp"
#include "plan/make_plan.hpp"
#include "platform/choice.hpp"
#include "platform/fail.hpp"
#include "platform/machine/topology.hpp"

namespace ringfold::python {
namespace {

using Pair = std::pair<std::size_t, std::size_t>;

Detector fitted_detector(const PoniFile& poni, Shape shape) {
  check_frame_shape(shape, "the array");
  const auto detector = read_out_as(poni.geometry.detector, shape);
  if (!detector) {
    fail("{}: describes a detector ({}) that gives no frames of {}", poni.path,
         poni.geometry.detector.name, to_string(shape));
  }
  return *detector;
}

/// `corners` has a row for each of the detector's, of pyFAI's twelve numbers for each pixel.
void set_corners(PoniFile& poni, const FrameArray& corners) {
  constexpr std::size_t kNumbers = sizeof(PixelCorners) / sizeof(float);
  const Shape shape{corners.shape().rows, corners.shape().columns / kNumbers};
  if (corners.type != PixelType::float32 || !corners.plain() ||
      frame_shape(poni.geometry.detector) != shape) {
    fail<UsageError>("{}: its pixel corners do not have the detector's shape", poni.path);
  }
  auto table = std::make_shared<CornerTable>(shape, Buffer<PixelCorners>(shape.pixels()));
  const ByteView bytes(corners.data, shape.pixels() * sizeof(PixelCorners));
  std::memcpy(table->pixels.data(), bytes.data(), bytes.size());
  poni.linked_content.append(bytes.begin(), bytes.end());
  poni.geometry.detector.corners = std::move(table);
}

/// The mask takes the place of the detector's own gaps.
void set_mask(PoniFile& poni, const std::optional<FrameArray>& mask) {
  Detector& detector = poni.geometry.detector;
  detector.modules.reset();
  detector.round = detector.masks_beyond_spline = false;
  detector.mask.reset();
  if (!mask) return;
  if (frame_shape(detector) != mask->shape()) {
    fail("{}: its mask is {}, which is not the shape of its frames", poni.path,
         to_string(mask->shape()));
  }
  detector.bins_freely = false;
  detector.modes.clear();
  detector.mask = std::make_shared<const std::vector<std::uint8_t>>(
      copy_image(*mask).select([](auto value) { return value != 0; }));
}

/// Takes the markers for bad pixels from the first of these models that is known.
void set_model(PoniFile& poni, const std::vector<std::string>& names) {
  poni.geometry.detector.name = names.at(0);
  for (const std::string& name : names) {
    try {
      poni.geometry.detector.markers = named_detector(name, poni.path).markers;
      poni.linked_content += name;
      return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next name is a base class's.
    }
  }
}

Facts describe_geometry(const PoniFile& poni) {
  const Geometry& geometry = poni.geometry;
  const Detector& detector = geometry.detector;
  const auto pair = [](std::optional<Shape> shape) {
    return shape ? std::optional(Pair(shape->rows, shape->columns)) : std::nullopt;
  };
  nb::dict facts;
  facts["dist"] = geometry.distance_m;
  facts["poni1"] = geometry.poni1_m;
  facts["poni2"] = geometry.poni2_m;
  facts["rot1"] = geometry.rot1_rad;
  facts["rot2"] = geometry.rot2_rad;
  facts["rot3"] = geometry.rot3_rad;
  facts["wavelength"] = geometry.wavelength_m;
  facts["parallax"] = geometry.parallax;
  facts["detector"] = detector.name;
  facts["pixel1"] = detector.pixel1_m;
  facts["pixel2"] = detector.pixel2_m;
  facts["shape"] = pair(frame_shape(detector));
  facts["max_shape"] = pair(detector.full_shape);
  facts["binning"] = pair(detector.binning);
  facts["orientation"] = static_cast<int>(detector.orientation);
  facts["has_gaps"] = detector.mask || detector.modules || detector.round ||
                      (detector.spline && detector.masks_beyond_spline);
  facts["linked_files"] = poni.linked_files;
  facts["warnings"] = poni.warnings;
  return facts;
}

NumpyArray gaps(const PoniFile& poni, Pair lengths) {
  const Shape shape{lengths.first, lengths.second};
  return numpy_array(gap_mask(fitted_detector(poni, shape), shape), PixelType::uint8,
                     {shape.rows, shape.columns});
}

std::pair<double, double> centre_span(const PoniFile& poni, Pair lengths, const std::string& name) {
  const Shape shape{lengths.first, lengths.second};
  Module module{poni.geometry, shape, {}, poni.path};
  module.geometry.detector = fitted_detector(poni, shape);
  const Unit& unit = choose(kUnits, name, "the unit");
  Interval span{};
  without_gil([&] { span = span_of_centres(module, unit, detect_topology().default_workers()); });
  return {span.low * unit.scale, span.high * unit.scale};
}

/// `sample` takes the detector's surface, and returns a function of a pixel's row and column.
template <class Sample>
NumpyArray pixel_values(const PoniFile& poni, Pair lengths, Sample sample) {
  const Shape shape{lengths.first, lengths.second};
  Geometry geometry = poni.geometry;
  geometry.detector = fitted_detector(poni, shape);
  std::vector<double> values(shape.pixels());
  without_gil([&] {
    const DetectorSurface surface(geometry, shape, detect_topology().default_workers());
    const auto value_at = sample(surface);
    for (std::size_t pixel = 0; pixel < values.size(); ++pixel)
      values[pixel] = value_at(pixel / shape.columns, pixel % shape.columns);
  });
  return numpy_array(std::move(values), PixelType::float64, {shape.rows, shape.columns});
}

/// They are without the unit's scale.
NumpyArray centres(const PoniFile& poni, Pair lengths, const std::string& name) {
  const Unit& unit = choose(kUnits, name, "the unit");
  return pixel_values(poni, lengths, [&](const DetectorSurface& surface) {
    return [coordinate = PixelCoordinate(surface, unit, {}, {.centres = true, .corners = false},
                                         detect_topology().default_workers())](
               std::size_t row, std::size_t column) { return coordinate.centre(row, column); };
  });
}

NumpyArray solid_angles(const PoniFile& poni, Pair lengths) {
  return pixel_values(poni, lengths, [](const DetectorSurface& surface) {
    return [&](std::size_t row, std::size_t column) { return surface.solid_angle(row, column); };
  });
}

NumpyArray polarizations(const PoniFile& poni, Pair lengths, double factor, double offset_rad) {
  return pixel_values(poni, lengths, [&](const DetectorSurface& surface) {
    return [&](std::size_t row, std::size_t column) {
      return polarization(surface.centre(row, column), factor, offset_rad);
    };
  });
}

auto describe_units() {
  std::map<std::string, std::tuple<std::string, std::string, double>> units;
  for (const Unit& unit : kUnits)
    units.try_emplace(std::string(unit.name), unit.long_name, unit.symbol, unit.scale);
  return units;
}

}  // namespace

void bind_geometry(nb::module_& module) {
  nb::class_<PoniFile>(module, "Geometry")
      .def_static(
          "read",
          [](const std::string& path) { return in_hdf5_turn([&] { return read_poni(path); }); })
      .def_static("parse",
                  [](const std::string& text, const std::string& path) {
                    return in_hdf5_turn([&] { return parse_poni(text, path); });
                  })
      .def_ro("text", &PoniFile::text)
      .def_prop_ro("linked_content",
                   [](const PoniFile& poni) {
                     return nb::bytes(poni.linked_content.data(), poni.linked_content.size());
                   })
      .def("describe", describe_geometry)
      .def("gaps", gaps)
      .def("centre_span", centre_span)
      .def("centres", centres)
      .def("solid_angles", solid_angles)
      .def("polarizations", polarizations)
      .def("set_corners", set_corners)
      .def("set_mask", set_mask)
      .def("set_model", set_model);
  module.def("units", describe_units);
}

}  // namespace ringfold::python
