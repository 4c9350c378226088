// A detector's pixels, and which of them are sensitive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "geometry/corner_table.hpp"
#include "geometry/sensor.hpp"
#include "geometry/spline.hpp"
#include "platform/buffer.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// Where pixel (0, 0) lies, by pyFAI's numbers.
enum class Orientation : std::uint8_t {
  both_flipped = 1,
  rows_flipped = 2,
  as_stored = 3,
  columns_flipped = 4,
};

inline bool flips_rows(Orientation orientation) {
  return orientation == Orientation::rows_flipped || orientation == Orientation::both_flipped;
}

inline bool flips_columns(Orientation orientation) {
  return orientation == Orientation::columns_flipped || orientation == Orientation::both_flipped;
}

/// A grid of sensor modules, in unbinned pixels.
struct ModuleGrid {
  Shape module;
  Shape gap;
  /// CdTe modules are made of two sensors, with this many dead columns where they meet.
  std::size_t seam_columns = 0;
};

/// How a detector marks pixels that hold no count.
enum class Markers : std::uint8_t {
  unknown,
  /// -3 to -1, cast to the pixel type. It integrates charge, so its noise can be negative too.
  window,
  /// That window. It counts photons, so only processed frames have negative signal.
  dectris,
};

/// A way to read the sensor out that the model offers.
struct ReadoutMode {
  Shape shape;
  Shape binning;
  double pixel_m;
};

struct DetectorImage {
  /// For messages.
  std::string name;
  Shape shape;
  Buffer<float> values;
};

struct Detector {
  std::string name = "Detector";
  /// Of the frames' pixels, after any binning. 1 is the slow axis (rows), 2 the fast one (columns).
  double pixel1_m = 0;
  double pixel2_m = 0;
  /// Before binning. A generic detector may leave it to the frames.
  std::optional<Shape> full_shape;
  Shape binning{1, 1};
  Orientation orientation = Orientation::as_stored;

  std::optional<ModuleGrid> modules;
  /// Only the circle within the frame is sensitive.
  bool round = false;
  Markers markers = Markers::unknown;
  /// For models that are told apart by their pixel size, or by the shape of their frames.
  std::vector<ReadoutMode> modes;
  /// Whether smaller frames can be taken for binned ones.
  bool bins_freely = false;
  /// The model's own pixel, where a PONI file gives another size and no binning. pyFAI saves a
  /// binned detector so, and only the frames show whether that is what happened.
  std::optional<std::pair<double, double>> unbinned_pixel_m;
  std::optional<Sensor> sensor;

  /// At most one of these replaces the regular grid. Both are looked up after the orientation has
  /// flipped a pixel's row and column. The table has the frames' shape.
  std::shared_ptr<const Spline> spline;
  std::shared_ptr<const CornerTable> corners;
  /// Whether a pixel that the spline moves out of its valid region is masked.
  bool masks_beyond_spline = false;
  /// One value for each pixel of the frames, as they are stored. Non-zero excludes it.
  std::shared_ptr<const std::vector<std::uint8_t>> mask;
  /// What a NeXus file brings along. A job's own flat, dark and dummy take their place.
  std::shared_ptr<const DetectorImage> flat;
  std::shared_ptr<const DetectorImage> dark;
  std::optional<double> dummy;
  double delta_dummy = 0;

  /// Also takes up the mode that has this pixel size, and returns whether there is one.
  bool set_pixel_size(double size1_m, double size2_m);
  void set_binning(Shape factors);
  /// Also takes the pixel sizes and the shape from it, unbinned.
  void set_spline(Spline distortion);
};

/// The binning that its pixel sizes imply, if they are whole multiples of the model's own.
std::optional<Shape> implied_binning(const Detector& detector);

/// The shape that its frames have, if the detector says.
std::optional<Shape> frame_shape(const Detector& detector);

/// The detector as it is when it gives frames of this shape. Empty if it never does.
std::optional<Detector> read_out_as(Detector detector, Shape shape);

/// The detector for frames whose rows are stored in reverse order. Take its `gap_mask` first.
Detector with_rows_flipped(Detector detector);

/// Non-zero for each pixel that is not sensitive, wholly or in part.
std::vector<std::uint8_t> gap_mask(const Detector& detector, Shape shape);

}  // namespace ringfold
