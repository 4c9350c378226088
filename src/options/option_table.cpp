#include "options/option_table.hpp"

#include <algorithm>
#include <vector>

#include "engine/error_model.hpp"
#include "geometry/unit.hpp"
#include "plan/splitting.hpp"

namespace ringfold {

std::string Option::flag() const {
  std::string text = "--" + std::string(name);
  std::ranges::replace(text, '_', '-');
  return text;
}

std::optional<std::string> Option::text_in(const JobOptions& options) const {
  return std::visit(
      [&]<class T>(T JobOptions::* field) -> std::optional<std::string> {
        const T& value = options.*field;
        if (!value) return std::nullopt;
        if constexpr (std::is_same_v<T, bool>) {
          return "set";
        } else {
          return fmt::format("{}", *value);
        }
      },
      member);
}

std::span<const Option> option_table() {
  using enum OptionRole;
  using O = JobOptions;
  static const std::vector<Option> table{
      {"output", &O::output, run, "FILE", "The NXazint file to write"},
      {"poni", &O::poni, input_file, "FILE", "The calibration, from pyFAI or Dioptas"},
      {"config", &O::config, input_file, "FILE",
       "Settings in pyFAI's worker JSON; flags win over them"},
      {"npt", &O::npt, result, "N", "Radial bins"},
      {"unit", &O::unit, result, "UNIT", "One of " + list_names(kUnits)},
      {"split", &O::split, result, "MODE", "Pixel splitting: " + list_names(kSplits)},
      {"error_model", &O::error_model, result, "MODEL", "One of " + list_names(kErrorModels)},
      {"polarization", &O::polarization, result, "F",
       "Correct for polarization, with a factor from -1 to 1"},
      {"no_solid_angle", &O::no_solid_angle, result, "", "Do not correct for solid angle"},
      {"flat", &O::flat, input_file, "FILE", "An image of each pixel's relative response"},
      {"dark", &O::dark, input_file, "FILE", "An image to subtract from each frame"},
      {"empty", &O::empty, result, "V", "The value of a bin without valid pixels"},
      {"mask", &O::mask, input_file, "FILE", "An image whose non-zero pixels are excluded"},
      {"invert_mask", &O::invert_mask, result, "", "Exclude the mask's zero pixels instead"},
      {"no_detector_mask", &O::no_detector_mask, result, "",
       "Use neither the detector's gaps nor the file's pixel_mask"},
      {"flip_y", &O::flip_y, result, "",
       "The PONI file and the mask describe the frame flipped top to bottom"},
      {"dummy", &O::dummy, result, "V", "Drop pixels with this value"},
      {"delta_dummy", &O::delta_dummy, result, "D", "Also drop those within D of the dummy"},
      {"invalid_below", &O::invalid_below, result, "V", "Drop pixels below V"},
      {"invalid_above", &O::invalid_above, result, "V", "Drop pixels above V"},
      {"frames", &O::frames, result, "START:STOP:STEP", "Select frames, as a Python slice does"},
      {"channel", &O::channel, result, "K", "The threshold channel, from 0"},
      {"device", &O::device, run, "DEVICE", "auto, cpu, cuda or cuda:NUMBER"},
      {"threads", &O::threads, run, "N", "Worker threads (default: all that the process may use)"},
      {"simd", &O::simd, run, "TARGET", "The CPU engine's instruction set; see 'ringfold devices'"},
      {"overwrite", &O::overwrite, run, "",
       "Replace an existing output, once the new one is complete"},
      {"resume", &O::resume, run, "", "Go on with an interrupted job"},
      {"report", &O::report, run, "FILE", "Write rates and stage times as JSON"},
  };
  return table;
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
    std::visit(
        [&](auto member) {
          if (!(options.*member)) options.*member = fallback.*member;
        },
        option.member);
  }
}

}  // namespace ringfold
