// A job's options, completed with their defaults, checked and parsed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/pixel_rule.hpp"
#include "engine/statistic.hpp"
#include "geometry/poni.hpp"
#include "input/frame_selection.hpp"
#include "input/frame_set.hpp"
#include "job/attachments.hpp"
#include "plan/binning.hpp"
#include "result/result_description.hpp"
#include "ringfold/options.hpp"
#include "run/device.hpp"

namespace ringfold {

/// One geometry, with its inputs and images.
struct ModuleSettings {
  GeometryOptions files;
  PoniFile poni;
  InvalidPixels invalid_pixels;
  /// Several are averaged.
  std::vector<std::string> flats;
  std::vector<std::string> darks;
};

struct OutputSettings {
  /// Empty for the one output of a job that names none.
  std::string name;
  JobOptions options;
  Binning binning;
  Statistic statistic;
  /// Whether the user chose the unit.
  bool names_unit = false;
};

struct Settings {
  /// What holds for the whole job.
  JobOptions options;
  Attachments attachments;
  /// Always an HDF5 file or a folder. For a text output, it is the result that is exported.
  std::string output;
  std::optional<std::string> text_output;
  std::string job_text;
  std::vector<ModuleSettings> modules;
  std::vector<OutputSettings> outputs;
  FrameSlice frames;
  /// The frames that are added together for each row.
  std::size_t frames_per_row = 1;
  std::optional<Shard> shard;
  DeviceRequest device;
  std::vector<std::string> warnings;
};

/// Throws UsageError for flags that make no sense, before it reads a PONI file.
Settings read_settings(JobOptions options, Attachments attachments = {});

/// The same job on one scan of several. Without `inputs`, it keeps its own.
Settings settings_for_scan(Settings settings, const std::vector<std::string>& inputs,
                           const std::string& output);

FrameSetOptions frame_set_options(const JobOptions& options);

/// The images that a geometry reads besides its frames, with their globs expanded.
std::vector<InputName> side_images(const Settings& settings, const ModuleSettings& module);

/// Refuses text that is not an ascending list of numbers.
std::vector<double> read_edges(const std::string& path);

}  // namespace ringfold
