#include "job/background.hpp"

#include <algorithm>
#include <cmath>

#include "export/mean_of_rows.hpp"
#include "job/options/checks.hpp"
#include "job/provenance.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// An absent field and a flag that is off mean the same.
bool have_same_field(const Fields& left, const Fields& right, const std::string& name) {
  const auto value_in = [&](const Fields& fields) {
    const hdf5::Value* value = field_named(fields, name);
    return value != nullptr ? *value : hdf5::Value(false);
  };
  return value_in(left) == value_in(right);
}

/// Returns the first thing in which two geometries differ, or an empty text.
std::string difference_between(const PoniFile& own, const PoniFile& other) {
  const auto numbers = [](const Geometry& geometry) {
    const Detector& detector = geometry.detector;
    return std::to_array<std::pair<const char*, double>>(
        {{"Distance", geometry.distance_m},
         {"Poni1", geometry.poni1_m},
         {"Poni2", geometry.poni2_m},
         {"Rot1", geometry.rot1_rad},
         {"Rot2", geometry.rot2_rad},
         {"Rot3", geometry.rot3_rad},
         {"Wavelength", geometry.wavelength_m.value_or(0)},
         {"Parallax", geometry.parallax ? 1 : 0},
         {"pixel size", detector.pixel1_m},
         {"pixel size", detector.pixel2_m},
         {"orientation", static_cast<int>(detector.orientation)}});
  };
  // Another program may have saved the same numbers with fewer digits.
  const auto is_alike = [](const auto& left, const auto& right) {
    return std::abs(left.second - right.second) <= 1e-7 * std::abs(left.second);
  };
  const auto due = numbers(own.geometry);
  const auto found = numbers(other.geometry);
  const auto* first = std::ranges::mismatch(due, found, is_alike).in1;
  if (first != due.end()) return first->first;
  return own.linked_content == other.linked_content ? "" : "detector";
}

void check_geometries(const ExportedResult& result, const Settings& settings,
                      const std::vector<Module>& modules) {
  const std::vector<std::string> texts = result.poni_texts();
  if (texts.size() != modules.size()) {
    fail("{}: as a background, it needs the job's {} PONI files, and has {}", result.name,
         modules.size(), texts.size());
  }
  for (std::size_t i = 0; i < modules.size(); ++i) {
    const PoniFile& own = settings.modules[i].poni;
    std::string difference;
    try {
      if (texts[i] != own.text)
        difference = difference_between(own, parse_poni(texts[i], own.path));
    } catch (const Error&) {
      difference = "detector";
    }
    if (!difference.empty()) {
      fail("{}: is a background of another geometry: its {} is not that of {}", result.name,
           difference, own.path);
    }
    const std::string field = field_of_geometry("sensor", i);
    Fields due;
    if (const auto& sensor = modules[i].corrections.sensor)
      due.emplace_back(field, to_string(*sensor));
    if (!have_same_field(due, result.description.provenance, field)) {
      fail("{}: as a background, it needs the same --sensor-efficiency and --sensor as this job",
           result.name);
    }
  }
}

/// An output takes that of its own name, or else the one that has its kind of bins.
const OutputDescription& choose_output(const ExportedResult& result, const OutputSettings& own) {
  const std::vector<OutputDescription>& outputs = result.description.outputs;
  if (outputs.size() == 1) return outputs.front();
  if (const auto named = std::ranges::find(outputs, own.name, &OutputDescription::name);
      named != outputs.end())
    return *named;
  const Fields due = list_parameters(own.options);
  const auto fits = [&](const OutputDescription& output) {
    return std::ranges::all_of(std::array{"unit", "npt", "npt_azim"}, [&](const char* name) {
      return have_same_field(due, output.parameters, name);
    });
  };
  if (const auto count = std::ranges::count_if(outputs, fits); count != 1) {
    fail(
        "{}: as a background, it needs an output with this job's bins or with its output's name, "
        "and {} of its {} have those bins",
        result.name, count, outputs.size());
  }
  return *std::ranges::find_if(outputs, fits);
}

void check_options(const ExportedOutput& background, const OutputSettings& own) {
  const Fields due = list_parameters(own.options);
  std::vector<std::string> names{
      "split",  "polarization",   "polarization_offset", "no_solid_angle",
      "flip_y", "incident_angle", "tilt_angle",          "sample_orientation"};
  // These choose the pixels, and do not show in the axes.
  if (own.binning.form == Form::curve) names.insert(names.end(), {"azimuth_range", "unit_azim"});
  if (own.binning.form == Form::profile) names.insert(names.end(), {"radial_range", "radial_unit"});
  for (const std::string& name : names) {
    if (!have_same_field(due, background.description.parameters, name))
      fail("{}: as a background, it needs the same {} as this job", background.place(),
           as_flag(name));
  }
  if (background.scan().thickness) {
    fail(
        "{}: has been divided by a thickness, which a background must not be; integrate it "
        "without --thickness",
        background.place());
  }
  if (own.statistic.has_errors() && !background.description.has_errors) {
    fail(
        "{}: has no errors, so those of the difference would be too small; integrate it with an "
        "--error-model",
        background.place());
  }
}

/// These are not refused, since frames may have been normalized in ways that no option shows.
void warn_of_other_scales(const ExportedOutput& background, const OutputSettings& own,
                          std::vector<std::string>& warnings) {
  if (own.options.background_scale) return;
  const Fields due = list_parameters(own.options);
  const Fields& found = background.description.parameters;
  const auto count_monitors = [](const Fields& fields) {
    const auto* more = std::get_if<std::vector<std::string>>(field_named(fields, "more_monitors"));
    return (field_named(fields, "monitor") != nullptr ? 1 : 0) +
           (more != nullptr ? more->size() : 0);
  };
  std::string_view other;
  if (!own.options.monitor && !have_same_field(due, found, "sum")) other = "--sum";
  if (!have_same_field(due, found, "normalization")) other = "--normalization";
  if (count_monitors(due) != count_monitors(found)) other = "number of monitors";
  if (other.empty()) return;
  warnings.push_back(fmt::format(
      "{}: has another {} than this job, and is subtracted as it is; if that is meant, give "
      "--background-scale 1",
      background.place(), other));
}

std::string describe_axes(const std::vector<Axis>& axes) {
  std::string text;
  for (const Axis& axis : axes) {
    text += fmt::format("{}{} from {:.9g} to {:.9g} {}", text.empty() ? "" : " by ",
                        count_of(axis.centres.size(), "bin"), axis.edges.front(), axis.edges.back(),
                        axis.unit.name);
  }
  return text;
}

bool has_same_edges(const Axis& left, const Axis& right) {
  // This share of a bin lets a range pass that was typed from a message.
  constexpr double kTolerance = 1e-3;
  if (left.unit.name != right.unit.name || left.edges.size() != right.edges.size()) return false;
  for (std::size_t i = 0; i < left.edges.size(); ++i) {
    const double width = std::abs(left.edges[i] - left.edges[i == 0 ? 1 : i - 1]);
    if (std::abs(left.edges[i] - right.edges[i]) > kTolerance * width) return false;
  }
  return true;
}

}  // namespace

void Background::check_bins(const std::vector<Axis>& due) const {
  if (std::ranges::equal(axes, due, has_same_edges)) return;
  fail(
      "{}: is a background with other bins: it has {}, and this job has {}; give both the same "
      "--unit, --npt and --radial-range",
      name, describe_axes(axes), describe_axes(due));
}

std::vector<Background> read_backgrounds(const Settings& settings,
                                         const std::vector<Module>& modules, Findings& findings) {
  const std::string name = settings.options.background.value_or("");
  const bool is_in_memory = settings.attachments.results.contains(name);
  const ExportedResult result =
      is_in_memory ? settings.attachments.results.at(name) : open_result(name);
  if (!is_in_memory) findings.links.add(name, false);
  check_geometries(result, settings, modules);
  const auto done = static_cast<std::size_t>(std::ranges::count(result.status, FrameStatus::done));
  if (done == 0) fail("{}: has no row to serve as the background", name);
  if (done < result.status.size()) {
    findings.warnings.push_back(
        fmt::format("{}: the background is the mean of {} of its {}; the others were lost", name,
                    done, count_of(result.status.size(), "row")));
  }
  std::vector<Background> backgrounds;
  for (const OutputSettings& own : settings.outputs) {
    const ExportedOutput output{result, choose_output(result, own)};
    check_options(output, own);
    warn_of_other_scales(output, own, findings.warnings);
    MeanOfRows mean(output);
    for (std::size_t row = 0; row < result.status.size(); ++row) {
      check_interruption();
      if (result.status[row] == FrameStatus::done) mean.add(row);
    }
    backgrounds.push_back({output.place(), output.description.axes, mean.result()});
    if (!own.statistic.has_errors()) backgrounds.back().mean.sigma.clear();
  }
  return backgrounds;
}

}  // namespace ringfold
