// What a job is asked to do.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ringfold {

/// Each member is the flag of `ringfold integrate` with the same name, and takes that flag's
/// default while it is unset. Later releases add members anywhere, so set them by name.
struct JobOptions {
  std::vector<std::string> inputs;
  std::optional<std::string> output;
  std::optional<std::string> poni;
  std::optional<std::string> config;

  std::optional<int> npt;
  std::optional<std::string> unit;
  std::optional<std::string> split;
  std::optional<std::string> error_model;
  std::optional<double> polarization;
  bool no_solid_angle = false;
  std::optional<std::string> flat;
  std::optional<std::string> dark;
  std::optional<double> empty;

  std::optional<std::string> mask;
  bool invert_mask = false;
  bool no_detector_mask = false;
  bool flip_y = false;
  std::optional<double> dummy;
  std::optional<double> delta_dummy;
  std::optional<double> invalid_below;
  std::optional<double> invalid_above;

  std::optional<std::string> frames;
  std::optional<int> channel;

  std::optional<std::string> device;
  std::optional<int> threads;
  std::optional<std::string> simd;
  bool overwrite = false;
  bool resume = false;
  std::optional<std::string> report;
};

}  // namespace ringfold
