// A flat detector with a regular grid of pixels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shape.hpp"

namespace ringfold {

/// Where pixel (0, 0) lies, by pyFAI's numbers.
enum class Orientation : std::uint8_t {
  both_flipped = 1,
  rows_flipped = 2,
  as_stored = 3,
  columns_flipped = 4,
};

/// A Dectris detector's grid of sensor modules, in unbinned pixels.
struct ModuleGrid {
  Shape module;
  Shape gap;
  /// CdTe modules are made of two sensors, with this many dead columns where they meet.
  std::size_t seam_columns = 0;
};

struct Detector {
  std::string name = "Detector";
  /// Before binning. 1 is the slow axis (rows), 2 the fast one (columns).
  double pixel1_m = 0;
  double pixel2_m = 0;
  /// Before binning. A generic detector may leave it to the frames.
  std::optional<Shape> full_shape;
  Shape binning{1, 1};
  Orientation orientation = Orientation::as_stored;
  /// Set for Dectris detectors, and only for them.
  std::optional<ModuleGrid> modules;
};

/// The detector that pyFAI knows by this class name or alias.
std::optional<Detector> find_detector(std::string_view name);

/// The shape that its frames must have, if the detector says.
std::optional<Shape> frame_shape(const Detector& detector);

/// Non-zero for each pixel that lies in a gap or a seam, wholly or in part.
std::vector<std::uint8_t> gap_mask(const Detector& detector, Shape shape);

}  // namespace ringfold
