#include "export/export.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "export/axis_conversion.hpp"
#include "export/exported_output.hpp"
#include "export/staged_files.hpp"
#include "export/text_formats.hpp"
#include "input/frame.hpp"
#include "input/frame_selection.hpp"
#include "platform/choice.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

using Outputs = std::vector<ExportedOutput>;

/// Where the files go, and how their names begin and end.
struct Target {
  const TextFormat* format;
  std::filesystem::path folder;
  std::string stem;
  std::string suffix;
  /// Whether the user has named a file, which takes a lone pattern.
  bool is_file;
};

Target target_of(const ExportOptions& options) {
  const TextFormat* given =
      options.format ? &choose(text_formats(), *options.format, "--format") : nullptr;
  if (options.output.empty())
    fail<UsageError>("-o is required: it names the folder or the file to write");
  const std::filesystem::path output = options.output;
  const TextFormat* named = format_named_by(options.output);
  if (named != nullptr && (given == nullptr || given == named))
    return {named, output.parent_path(), output.stem(), output.extension(), true};
  if (given == nullptr)
    fail<UsageError>("--format is required, unless -o has the suffix of one of {}",
                     list_names(text_formats()));
  return {given, output, std::filesystem::path(options.result).stem(),
          fmt::format(".{}", given->name), false};
}

bool is_unit_asked(const ExportedOutput& output, const ExportOptions& options) {
  return options.unit || options.asked_outputs.contains(output.name());
}

/// That of the files, which for some formats is degrees unless the user has chosen radians.
const Unit& unit_for(const ExportedOutput& output, const ExportOptions& options,
                     const TextFormat& format) {
  const bool takes_degrees =
      format.abscissa == Abscissa::two_theta || format.abscissa == Abscissa::assumed_two_theta;
  const std::string unit = options.unit.value_or(std::string(output.radial().unit.name));
  return choose(
      kUnits,
      takes_degrees && unit == "2th_rad" && !is_unit_asked(output, options) ? "2th_deg" : unit,
      "--unit");
}

std::optional<std::string> obstacle(const ExportedOutput& output, const ExportOptions& options,
                                    const TextFormat& format) {
  const Unit& unit = unit_for(output, options, format);
  if (const auto why = obstacle_to(format, unit.name, is_unit_asked(output, options),
                                   output.description.has_errors))
    return output.place() + ": " + *why;
  try {
    convert_axis(output, unit);
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

Outputs choose_outputs(const ResultReader& stored, const ResultDescription& result,
                       const ExportOptions& options, const TextFormat& format,
                       std::vector<std::string>& warnings) {
  Outputs outputs;
  std::vector<std::string> names;
  std::vector<std::string> obstacles;
  for (const OutputDescription& description : result.outputs) {
    const ExportedOutput output{stored, result, description};
    if (!output.name().empty()) names.push_back(excerpt(output.name()));
    if (options.name && output.name() != *options.name) continue;
    if (const auto why = obstacle(output, options, format)) {
      obstacles.push_back(*why);
    } else {
      outputs.push_back(output);
    }
  }
  if (outputs.empty() && obstacles.empty()) {
    fail("{}: has no output '{}'; {}", options.result, options.name.value_or(""),
         names.empty() ? "its only one has no name"
                       : fmt::format("choose from {}", fmt::join(names, ", ")));
  }
  if (outputs.empty()) fail("{}", fmt::join(obstacles, "\n  "));
  for (const std::string& why : obstacles) warnings.push_back("left out " + why);
  return outputs;
}

/// The selected frames that have patterns. The others go into the report.
std::vector<std::size_t> sort_out_frames(std::span<const FrameStatus> rows,
                                         const FrameSelection& selection, ExportReport& report) {
  const auto status_of = [&](std::size_t index) { return rows[selection.frame_of(index)]; };
  constexpr std::size_t kMostStretches = 20;
  std::vector<std::size_t> usable;
  for (std::size_t first = 0, end = 0; first < selection.count(); first = end) {
    const FrameStatus status = status_of(first);
    for (; end < selection.count() && status_of(end) == status; ++end) {
      if (status == FrameStatus::done) usable.push_back(selection.frame_of(end));
    }
    if (status == FrameStatus::done) continue;
    report.lost += end - first;
    if (report.faults.size() == kMostStretches)
      report.faults.emplace_back("and more: see frame_status");
    if (report.faults.size() > kMostStretches) continue;
    const std::size_t step = selection.step().value_or(0);
    const std::string among = step == 0 ? " of the list" : fmt::format(" in steps of {}", step);
    const std::string frames =
        end - first == 1 ? fmt::format("frame {}", selection.frame_of(first))
                         : fmt::format("frames {} to {}{}", selection.frame_of(first),
                                       selection.frame_of(end - 1), step == 1 ? "" : among);
    report.faults.push_back(
        fmt::format("{}: {}", frames, status == FrameStatus::missing ? "missing" : "damaged"));
  }
  report.frames = selection.count();
  return usable;
}

/// Wide enough for names to sort as the numbers do.
std::string padded(std::size_t number, std::size_t count, std::size_t least_digits) {
  return fmt::format("{:0{}}", number, std::max(least_digits, std::to_string(count - 1).size()));
}

/// Names, and writes, the files of one output.
class OutputWriter {
 public:
  OutputWriter(const ExportedOutput& output, const ExportOptions& options, const Target& target,
               bool is_only_row)
      : output_(output),
        format_(*target.format),
        stem_(target.stem),
        suffix_(target.suffix),
        is_lone_pattern_(target.is_file && is_only_row && sectors() == 1) {
    const Unit& unit = unit_for(output, options, format_);
    x_ = convert_axis(output, unit);
    label_.unit = unit.name;
    if (output.result.wavelength_angstrom > 0)
      label_.wavelength_angstrom = output.result.wavelength_angstrom;
    label_.with_errors = format_.errors != ErrorColumn::never && output.description.has_errors;
    if (is_lone_pattern_) return;
    if (!output.name().empty()) stem_ += "_" + output.name();
    // GSAS-II takes any file with one of these in its name for a chi file.
    for (const char* extension : {".chi", ".qchi"}) {
      for (std::size_t at = stem_.find(extension); at != std::string::npos;
           at = stem_.find(extension))
        stem_[at] = '_';
    }
  }

  [[nodiscard]] const ExportedOutput& output() const { return output_; }
  [[nodiscard]] bool is_lone_pattern() const { return is_lone_pattern_; }

  // In these two, no frame stands for the mean.
  void check_free(std::optional<std::size_t> frame, const StagedFiles& files) const {
    for (std::size_t sector = 0; sector < sectors(); ++sector)
      files.check_free(file_name(title(frame, sector)));
  }

  void write(std::optional<std::size_t> frame, const Bins& bins, StagedFiles& files) {
    for (std::size_t sector = 0; sector < sectors(); ++sector) {
      const TextPattern pattern = make_pattern(bins, x_, sector, label_.with_errors);
      without_error_ += pattern.without_error;
      label_.title = title(frame, sector);
      if (pattern.points.empty()) {
        if (blank_++ == 0) first_blank_ = file_name(label_.title);
        continue;
      }
      if (const Axis* azimuthal = output_.azimuthal())
        label_.sector = fmt::format("{} {:.6g}", azimuthal->unit.name, azimuthal->centres[sector]);
      files.write(file_name(label_.title), format_.text(pattern.points, label_));
    }
  }

  void add_warnings(std::vector<std::string>& warnings) const {
    if (without_error_ > 0) {
      warnings.push_back(fmt::format("{}: left out {} with an intensity but an error of 0",
                                     output_.place(), count_of(without_error_, "point")));
    }
    if (blank_ > 0) {
      warnings.push_back(fmt::format("{}: left out {} without a single point, the first being {}",
                                     output_.place(), count_of(blank_, "pattern"), first_blank_));
    }
  }

 private:
  [[nodiscard]] std::size_t sectors() const {
    return output_.description.bins() / output_.radial().centres.size();
  }

  [[nodiscard]] std::string title(std::optional<std::size_t> frame, std::size_t sector) const {
    if (is_lone_pattern_) return stem_;
    const std::string title =
        stem_ + "_" + (frame ? padded(*frame, output_.result.rows, 5) : "mean");
    return output_.azimuthal() == nullptr ? title
                                          : title + "_sector" + padded(sector, sectors(), 3);
  }

  [[nodiscard]] std::string file_name(const std::string& title) const { return title + suffix_; }

  const ExportedOutput& output_;
  const TextFormat& format_;
  std::string stem_;
  std::string suffix_;
  bool is_lone_pattern_;
  std::vector<double> x_;
  PatternLabel label_;
  std::size_t without_error_ = 0;
  std::size_t blank_ = 0;
  std::string first_blank_;
};

}  // namespace

ExportReport export_patterns(const ExportOptions& options,
                             const std::function<bool()>& should_stop) {
  const Target target = target_of(options);
  if (options.unit) choose(kUnits, *options.unit, "--unit");
  const FrameList slice = options.frames ? FrameList(*options.frames) : FrameList();

  const ResultReader stored(options.result);
  const ResultDescription result = stored.describe();
  stored.check_finished();
  ExportReport report;
  const Outputs outputs = choose_outputs(stored, result, options, *target.format, report.warnings);
  const std::vector<std::size_t> frames =
      sort_out_frames(stored.status(), slice.select(result.rows), report);
  if (std::set(frames.begin(), frames.end()).size() < frames.size())
    fail<UsageError>("--frames {} names a frame twice", options.frames.value_or(""));
  if (frames.empty())
    fail("{}: none of these frames has a pattern:\n  {}", options.result,
         fmt::join(report.faults, "\n  "));

  StagedFiles files(target.folder, options.overwrite);
  std::vector<OutputWriter> writers;
  for (const ExportedOutput& output : outputs) {
    const OutputWriter& writer = writers.emplace_back(
        output, options, target, outputs.size() == 1 && (options.mean || report.frames == 1));
    if (options.mean) {
      writer.check_free(std::nullopt, files);
    } else {
      for (const std::size_t frame : frames) writer.check_free(frame, files);
    }
  }
  for (OutputWriter& writer : writers) {
    MeanOfFrames mean;
    for (const std::size_t frame : frames) {
      report.interrupted = should_stop && should_stop();
      if (report.interrupted) return report;
      const Bins bins = writer.output().read(frame);
      if (options.mean) {
        mean.add(bins, writer.output().monitor(frame));
      } else {
        writer.write(frame, bins, files);
      }
    }
    if (options.mean) writer.write(std::nullopt, mean.result(), files);
    writer.add_warnings(report.warnings);
  }
  if (files.size() == 0) fail("nothing to write:\n  {}", fmt::join(report.warnings, "\n  "));
  files.publish();
  report.files = files.size();
  report.place = target.is_file && !writers.front().is_lone_pattern()
                     ? (target.folder / (target.stem + "_*" + target.suffix)).string()
                     : options.output;
  return report;
}

void check_text_target(const std::string& path, bool overwrite) {
  const std::filesystem::path file = path;
  const StagedFiles files(file.parent_path(), overwrite);
  files.check_free(file.filename());
  files.check_free(file.stem().string() + "_00000" + file.extension().string());
}

}  // namespace ringfold
