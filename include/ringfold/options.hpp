// What a job is asked to do.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace ringfold {

/// One of several detectors, or positions of a detector, whose frames are merged into one pattern.
/// A member that is unset takes the job's value.
struct GeometryOptions {
  std::vector<std::string> inputs;
  std::optional<std::string> poni;
  std::optional<std::string> mask;
  std::optional<std::string> flat;
  std::optional<std::string> dark;
  std::optional<std::string> absorption;
  std::optional<std::string> variance;
};

/// Each member is the flag of `ringfold integrate` with the same name, and takes that flag's
/// default while it is unset. Later releases add members anywhere, so set them by name.
struct JobOptions {
  std::vector<std::string> inputs;
  std::optional<std::string> output;
  std::optional<std::string> poni;
  /// In place of `inputs` and `poni`.
  std::vector<GeometryOptions> geometries;
  std::optional<std::string> config;
  std::optional<std::string> job;

  std::optional<int> npt;
  std::optional<int> npt_azim;
  std::optional<std::string> unit;
  std::optional<std::string> unit_azim;
  std::optional<std::string> radial_unit;
  std::optional<std::string> split;
  std::optional<std::array<double, 2>> radial_range;
  std::optional<std::array<double, 2>> azimuth_range;
  bool log_bins = false;
  std::optional<std::string> edges;
  std::optional<double> incident_angle;
  std::optional<double> tilt_angle;
  std::optional<int> sample_orientation;

  std::optional<std::string> error_model;
  std::optional<std::string> variance;
  std::optional<double> sigma_clip;
  std::optional<int> max_iter;
  /// One number or two.
  std::vector<double> percentile;

  std::optional<double> polarization;
  std::optional<double> polarization_offset;
  bool no_solid_angle = false;
  std::optional<std::string> flat;
  std::optional<std::string> dark;
  std::optional<std::string> absorption;
  bool sensor_efficiency = false;
  /// The material and the thickness in micrometres, as in "Si 450".
  std::optional<std::string> sensor;
  std::optional<double> normalization;
  std::optional<double> empty;

  std::optional<std::string> monitor;
  /// If `--monitor` is given several times, these follow the first.
  std::vector<std::string> more_monitors;
  /// Each of these three is a number or a counter.
  std::optional<std::string> transmission;
  std::optional<std::string> thickness;
  std::optional<std::string> background_scale;
  std::optional<std::string> background;

  std::optional<std::string> mask;
  /// If `--mask` is given several times, these follow the first. Each excludes its pixels.
  std::vector<std::string> more_masks;
  bool invert_mask = false;
  bool no_detector_mask = false;
  bool flip_y = false;
  bool flip_mask = false;
  bool no_geometry_check = false;
  std::optional<std::string> negatives;
  std::optional<double> dummy;
  std::optional<double> delta_dummy;
  std::optional<double> invalid_below;
  std::optional<double> invalid_above;

  std::optional<std::string> frames;
  std::optional<int> sum;
  std::optional<int> channel;
  bool no_series_gaps = false;
  std::optional<std::array<int, 2>> map;
  /// This is `--map auto`, and takes the place of `map`.
  bool map_auto = false;
  bool zigzag = false;
  std::vector<std::string> copy;
  bool stack_stats = false;

  std::optional<std::string> detector;
  std::optional<std::string> output_template;
  bool dry_run = false;
  std::optional<std::string> shard;
  bool follow = false;
  std::optional<double> idle_timeout;
  std::optional<std::string> raw;
  bool no_raw = false;
  std::optional<std::string> relay;

  std::optional<std::string> device;
  std::optional<int> threads;
  std::optional<std::string> simd;
  bool overwrite = false;
  bool resume = false;
  std::optional<std::string> report;
};

}  // namespace ringfold
