#include "job/options/option_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "engine/error_model.hpp"
#include "geometry/unit.hpp"
#include "job/options/negative_meanings.hpp"
#include "plan/splitting.hpp"

namespace ringfold {
namespace {

template <class T>
std::string text_of(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return "set";
  } else if constexpr (requires { value.has_value(); }) {
    return value ? text_of(*value) : "";
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return fmt::format("{}", value);
  } else {
    return fmt::format("{}", fmt::join(value, " "));
  }
}

std::vector<Option> make_option_table() {
  using enum OptionRole;
  using O = JobOptions;
  constexpr OptionScope kEach = OptionScope::output;
  constexpr OptionScope kWhole = OptionScope::job;
  std::vector<Option> table;
  const auto add = [&](std::string_view group, std::initializer_list<Option> options) {
    for (const Option& option : options) table.emplace_back(option).group = group;
  };
  add("Common options",
      {
          {"output", &O::output, run, "FILE",
           "The NXazint file to write, a text pattern such as NAME.xye, or a folder for a file a "
           "scan"},
          {"poni", &O::poni, input_file, "FILE",
           "The calibration, from pyFAI or Dioptas; one for each INPUT merges several geometries"},
          {"npt", &O::npt, result, "N", "Radial bins", kEach},
          {"unit", &O::unit, result, "UNIT", "One of " + list_names(kUnits), kEach},
          {"mask", &O::mask, input_file, "FILE",
           "An image whose non-zero pixels are excluded; may be repeated", kWhole, &O::more_masks},
          {"error_model", &O::error_model, result, "MODEL", "One of " + list_names(kErrorModels),
           kEach},
          {"polarization", &O::polarization, result, "F",
           "Correct for polarization, from -1 to 1; 0 is an unpolarized beam"},
          {"monitor", &O::monitor, input_file, "COUNTER",
           "Divide each frame by a dataset, a header key, file.h5::/dataset or log.csv::COLUMN; "
           "may be repeated",
           kWhole, &O::more_monitors},
          {"frames", &O::frames, result, "LIST",
           "Select frames by numbers and Python's slices, as in 0,5,10:20"},
          {"job", &O::job, input_file, "FILE",
           "Settings and named outputs in TOML; flags win over them"},
          {"overwrite", &O::overwrite, run, "",
           "Replace an earlier result, once the new one is complete"},
          {"resume", &O::resume, run, "",
           "Go on with an interrupted job, or take in data that has come late"},
      });
  add("Bins",
      {
          {"npt_azim", &O::npt_azim, result, "M", "Azimuthal bins, which make the result 2D",
           kEach},
          {"radial_range", &O::radial_range, result, "LO HI", "Limit the radial axis", kEach},
          {"azimuth_range", &O::azimuth_range, result, "LO HI",
           "Limit the second coordinate; an azimuth is in degrees, and 170 -170 crosses the cut",
           kEach},
          {"split", &O::split, result, "MODE", "Pixel splitting: " + list_names(kSplits), kEach},
          {"log_bins", &O::log_bins, result, "", "Space the radial bins logarithmically", kEach},
          {"edges", &O::edges, input_file, "FILE", "A text file with the edges of the radial bins",
           kEach},
          {"unit_azim", &O::unit_azim, result, "UNIT", "The second coordinate (default: chi_deg)",
           kEach},
          {"radial_unit", &O::radial_unit, result, "UNIT",
           "The unit of --radial-range, where --unit is an azimuth", kEach},
          {"incident_angle", &O::incident_angle, result, "DEG",
           "Grazing incidence: the beam's angle to the surface", kEach},
          {"tilt_angle", &O::tilt_angle, result, "DEG",
           "Grazing incidence: the surface's roll about the beam", kEach},
          {"sample_orientation", &O::sample_orientation, result, "N",
           "Grazing incidence: from 1 to 8, as in pyFAI", kEach},
          {"empty", &O::empty, result, "V", "The value of a bin without valid pixels", kEach},
      });
  add("The sample",
      {
          {"transmission", &O::transmission, input_file, "X|COUNTER",
           "A flat sample's transmission, as a fraction; for a capillary, give it as a --monitor"},
          {"thickness", &O::thickness, input_file, "X|COUNTER",
           "The sample's thickness in millimetres, for intensities per centimetre"},
          {"background", &O::background, input_file, "FILE",
           "Subtract the mean of this result, which has the same geometry and bins"},
          {"background_scale", &O::background_scale, input_file, "X|COUNTER",
           "Multiply the background by this (default: 1)"},
          {"normalization", &O::normalization, result, "X", "Divide the intensities by X", kEach},
      });
  add("The detector",
      {
          {"dark", &O::dark, input_file, "FILE",
           "What to subtract from each frame: an image, or the mean of a stack or a quoted glob"},
          {"flat", &O::flat, input_file, "FILE",
           "Each pixel's relative response: an image, or the mean of a stack or a quoted glob"},
          {"absorption", &O::absorption, input_file, "FILE",
           "An image of each pixel's transmission"},
          {"sensor_efficiency", &O::sensor_efficiency, input_file, "",
           "Correct for the longer path of slanting rays in the sensor"},
          {"sensor", &O::sensor, input_file, "MATERIAL MICRONS",
           "Do that for this sensor, as in Si 450 (default: that of the PONI file or the input)"},
          {"polarization_offset", &O::polarization_offset, result, "DEG",
           "Turn the plane of polarization"},
          {"no_solid_angle", &O::no_solid_angle, result, "", "Do not correct for solid angle"},
      });
  add("Errors and outliers",
      {
          {"sigma_clip", &O::sigma_clip, result, "THRES",
           "Drop pixels more than THRES standard deviations from their bin's mean", kEach},
          {"max_iter", &O::max_iter, result, "N",
           fmt::format("Rounds of clipping (default: {})", kDefaultClippingRounds), kEach},
          {"percentile", &O::percentile, result, "P [P2]",
           "Each bin's percentile (50 is the median), or its mean between two", kEach},
          {"variance", &O::variance, input_file, "FILE",
           "Each pixel's variance: one image, or one for each frame"},
      });
  add("Pixels to leave out",
      {
          {"invert_mask", &O::invert_mask, result, "", "Exclude the mask's zero pixels instead"},
          {"flip_mask", &O::flip_mask, result, "", "The mask alone is upside down"},
          {"flip_y", &O::flip_y, result, "",
           "The PONI file and the mask describe the frame flipped top to bottom"},
          {"no_detector_mask", &O::no_detector_mask, result, "",
           "Use neither the detector's gaps nor the file's masks and limits"},
          {"no_geometry_check", &O::no_geometry_check, run, "",
           "Go on although the PONI file seems to be flipped, or in other units"},
          {"negatives", &O::negatives, result, "MEANING",
           "What negative values are, where the frames do not show it: " +
               list_names(kNegativeMeanings)},
          {"dummy", &O::dummy, result, "V", "Drop pixels with this value"},
          {"delta_dummy", &O::delta_dummy, result, "D", "Also drop those within D of the dummy"},
          {"invalid_below", &O::invalid_below, result, "V", "Drop pixels below V"},
          {"invalid_above", &O::invalid_above, result, "V", "Drop pixels above V"},
      });
  add("Frames and maps",
      {
          {"copy", &O::copy, input_file, "COUNTER",
           "Carry a motor or a counter into the result; may be repeated"},
          {"map", &O::map, result, "SLOW FAST",
           "The shape of the scan, or 'auto' to take it from the copied motors", kWhole, nullptr,
           &O::map_auto},
          {"zigzag", &O::zigzag, result, "", "Every second line of the scan runs backwards"},
          {"sum", &O::sum, result, "N", "Add each N frames together"},
          {"channel", &O::channel, result, "K", "The threshold channel, from 0"},
          {"no_series_gaps", &O::no_series_gaps, result, "",
           "Do not count the files that a numbered series lacks as missing frames"},
          {"stack_stats", &O::stack_stats, result, "",
           "Also write each pixel's sum, maximum and variance"},
      });
  add("Folders of scans, and live data",
      {
          {"detector", &O::detector, run, "NAME",
           "Take this one's frames where scans have several"},
          {"output_template", &O::output_template, run, "TEXT",
           "Each scan's result within the output folder, from {folder}, {parent}, {stem}, {entry} "
           "and {detector}"},
          {"dry_run", &O::dry_run, run, "", "List the work, and write nothing"},
          {"follow", &O::follow, run, "", "Integrate frames as they arrive"},
          {"idle_timeout", &O::idle_timeout, run, "S",
           fmt::format("Stop following, or end a stream's series, after S seconds without a new "
                       "frame (default: {})",
                       kDefaultIdleSeconds)},
          {"raw", &O::raw, run, "FILE",
           "Where a stream's frames are saved, or their folder (default: NAME_raw.h5 beside "
           "NAME.h5)"},
          {"no_raw", &O::no_raw, run, "", "Do not save a stream's frames"},
          {"relay", &O::relay, run, "ENDPOINT",
           "Pass a stream's messages on to a receiver that connects here, as tcp://HOST:PORT"},
          {"shard", &O::shard, run, "I/N",
           "Do part I of N, from 0; 'ringfold merge' joins the parts"},
      });
  add("Running",
      {
          {"device", &O::device, run, "DEVICE",
           "auto, cpu, cuda or opencl, or numbered as in cuda:0,1 and opencl:0.1"},
          {"threads", &O::threads, run, "N",
           "Worker threads (default: all that the process may use, and fewer for a stream)"},
          {"simd", &O::simd, run, "TARGET",
           "The CPU engine's instruction set; see 'ringfold devices'"},
          {"config", &O::config, input_file, "FILE",
           "Settings in pyFAI's worker JSON; flags win over them"},
          {"report", &O::report, run, "FILE", "Write rates and stage times as JSON"},
      });
  return table;
}

}  // namespace

std::string Option::flag() const {
  std::string text = "--" + std::string(name);
  std::ranges::replace(text, '_', '-');
  return text;
}

std::vector<std::string> Option::values_in(const JobOptions& options) const {
  std::vector<std::string> values = options.*more;
  if (const auto first = text_in(options)) values.insert(values.begin(), *first);
  return values;
}

void Option::set_values(const std::vector<std::string>& values, JobOptions& options) const {
  if (values.empty()) return;
  options.*std::get<std::optional<std::string> JobOptions::*>(member) = values.front();
  (options.*more).assign(values.begin() + 1, values.end());
}

bool Option::is_set_in(const JobOptions& options) const {
  if (automatic != nullptr && options.*automatic) return true;
  return std::visit([&]<class T>(T JobOptions::* field) { return options.*field != T{}; }, member);
}

std::optional<std::string> Option::text_in(const JobOptions& options) const {
  if (!is_set_in(options)) return std::nullopt;
  if (automatic != nullptr && options.*automatic) return std::string(kAutomatic);
  return std::visit([&](auto field) { return text_of(options.*field); }, member);
}

void Option::unset_in(JobOptions& options) const {
  std::visit([&]<class T>(T JobOptions::* field) { options.*field = T{}; }, member);
  if (more != nullptr) (options.*more).clear();
  if (automatic != nullptr) options.*automatic = false;
}

std::span<const Option> option_table() {
  static const std::vector<Option> table = make_option_table();
  return table;
}

const Option* find_option(std::string_view name) {
  const auto table = option_table();
  const auto option = std::ranges::find(table, name, &Option::name);
  return option == table.end() ? nullptr : &*option;
}

JobOptions default_options() {
  JobOptions options;
  options.npt = 1000;
  options.unit = "2th_deg";
  options.split = "full";
  options.error_model = "none";
  options.empty = 0;
  options.device = "auto";
  options.simd = "auto";
  return options;
}

void fill_unset(JobOptions& options, const JobOptions& fallback) {
  for (const Option& option : option_table()) {
    if (option.is_set_in(options)) continue;
    std::visit([&](auto member) { options.*member = fallback.*member; }, option.member);
    if (option.more != nullptr && option.is_set_in(fallback))
      options.*option.more = fallback.*option.more;
    if (option.automatic != nullptr) options.*option.automatic = fallback.*option.automatic;
  }
}

}  // namespace ringfold
