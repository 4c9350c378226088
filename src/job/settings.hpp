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
#include "input/stream_address.hpp"
#include "job/attachments.hpp"
#include "job/device_request.hpp"
#include "plan/binning.hpp"
#include "result/description.hpp"
#include "ringfold/options.hpp"

namespace ringfold {

/// Holds one geometry, with its inputs and images.
struct ModuleSettings {
  GeometryOptions files;
  PoniFile poni;
  InvalidPixels invalid_pixels;
  /// Several flats or darks are averaged.
  std::vector<std::string> flats;
  std::vector<std::string> darks;
  /// Each of these excludes its pixels.
  std::vector<std::string> masks{};
};

struct OutputSettings {
  /// The name is empty for the one output of a job that names none.
  std::string name;
  JobOptions options;
  Binning binning;
  Statistic statistic;
  /// The user chose the unit.
  bool names_unit = false;
};

struct Settings {
  /// These options hold for the whole job.
  JobOptions options;
  Attachments attachments;
  /// This is always an HDF5 file or a folder. For a text output, it is the result that is exported.
  std::string output;
  std::optional<std::string> text_output;
  std::string job_text;
  std::vector<ModuleSettings> modules;
  std::vector<OutputSettings> outputs;
  FrameList frames;
  /// So many frames are added together for each row.
  std::size_t frames_per_row = 1;
  std::optional<Shard> shard;
  DeviceRequest device;
  std::vector<std::string> warnings;

  [[nodiscard]] bool reads_streams() const {
    return names_stream(modules.front().files.inputs.front());
  }
  /// Tells whether some Product needs sums over all the frames of a scan, which the engines keep.
  [[nodiscard]] bool needs_totals() const { return options.stack_stats; }
};

/// Throws UsageError for flags that make no sense, before it reads a PONI file.
Settings read_settings(JobOptions options, Attachments attachments = {});

FrameSetOptions frame_set_options(const JobOptions& options);

/// Only the errors of split pixels are correlated.
Correlation correlation_of(const Plan& plan, const OutputSettings& output, std::size_t threads);

/// Lists the images that a geometry reads besides its frames, with their globs expanded.
std::vector<InputName> side_images(const Settings& settings, const ModuleSettings& module);

/// Refuses text that is not an ascending list of numbers.
std::vector<double> read_edges(const std::string& path);

}  // namespace ringfold
