// A job's options, completed with their defaults, checked and parsed.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "geometry/poni.hpp"
#include "pipeline/device.hpp"
#include "pipeline/frame_selection.hpp"
#include "plan/make_plan.hpp"
#include "ringfold/options.hpp"

namespace ringfold {

struct Settings {
  JobOptions options;
  std::string output;
  PoniFile poni;
  Binning binning{};
  ErrorModel error_model = ErrorModel::none;
  InvalidPixels invalid_pixels;
  float empty = 0;
  FrameSlice frames;
  DeviceRequest device;
  /// Several are averaged.
  std::vector<std::string> flats;
  std::vector<std::string> darks;
  std::vector<std::string> warnings;
};

/// A flag wins over the configuration file, and that over the default.
/// Throws UsageError for flags that make no sense, before it reads the PONI file.
Settings read_settings(JobOptions options);

}  // namespace ringfold
