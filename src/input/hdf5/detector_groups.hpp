// Finds the NeXus groups that describe the detector behind a dataset.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/hdf5/array.hpp"
#include "input/hdf5/dataset_stack.hpp"

namespace ringfold {

struct DetectorGroup {
  std::shared_ptr<const Hdf5File> file;
  std::string path;
};

/// The groups that hold the dataset or a link on the way to it, in whichever file and under
/// whichever name, or else the one detector of its entry that has no frames of its own. Only those
/// count that say something about pixels.
std::vector<DetectorGroup> find_detector_groups(const Array& array);

/// Returns the sensor that such a group describes.
std::optional<Sensor> read_sensor(const Array& array);

/// "pixel_mask", or one of the further masks that NeXus numbers after it.
bool is_pixel_mask(std::string_view name);

inline constexpr const char* kSaturationField = "saturation_value";
inline constexpr const char* kUnderloadField = "underload_value";
inline constexpr const char* kCutoffField = "countrate_correction_count_cutoff";
/// The subgroup in which Dectris keeps such fields.
inline constexpr const char* kSpecificGroup = "detectorSpecific";

}  // namespace ringfold
