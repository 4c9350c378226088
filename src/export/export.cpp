#include "export/export.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "export/axis_conversion.hpp"
#include "export/result_reader.hpp"
#include "export/staged_files.hpp"
#include "export/text_formats.hpp"
#include "input/frame.hpp"
#include "input/frame_selection.hpp"
#include "platform/choice.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

using Outputs = std::vector<const StoredOutput*>;

constexpr auto kDone = static_cast<std::uint8_t>(FrameStatus::done);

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

bool is_unit_asked(const StoredOutput& output, const ExportOptions& options) {
  return options.unit || options.asked_outputs.contains(output.name());
}

/// That of the files, which for some formats is degrees unless the user has chosen radians.
const Unit& unit_for(const StoredOutput& output, const ExportOptions& options,
                     const TextFormat& format) {
  const bool takes_degrees =
      format.abscissa == Abscissa::two_theta || format.abscissa == Abscissa::assumed_two_theta;
  const std::string unit = options.unit.value_or(output.radial().unit);
  return choose(
      kUnits,
      takes_degrees && unit == "2th_rad" && !is_unit_asked(output, options) ? "2th_deg" : unit,
      "--unit");
}

std::optional<std::string> obstacle(const StoredResult& result, const StoredOutput& output,
                                    const ExportOptions& options, const TextFormat& format) {
  const Unit& unit = unit_for(output, options, format);
  if (const auto why =
          obstacle_to(format, unit.name, is_unit_asked(output, options), output.has_errors()))
    return output.place() + ": " + *why;
  try {
    convert_axis(result, output, unit);
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

Outputs choose_outputs(const StoredResult& result, const ExportOptions& options,
                       const TextFormat& format, std::vector<std::string>& warnings) {
  Outputs outputs;
  std::vector<std::string> names;
  std::vector<std::string> obstacles;
  for (const StoredOutput& output : result.outputs) {
    if (!output.name().empty()) names.push_back(excerpt(output.name()));
    if (options.name && output.name() != *options.name) continue;
    if (const auto why = obstacle(result, output, options, format)) {
      obstacles.push_back(*why);
    } else {
      outputs.push_back(&output);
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

std::string_view loss_name(std::uint8_t status) {
  constexpr std::array<std::string_view, 4> kNames{"pending", "done", "missing", "damaged"};
  return status < kNames.size() ? kNames.at(status) : "lost";
}

/// The selected frames that have patterns. The others go into the report.
std::vector<std::size_t> sort_out_frames(const Outputs& outputs, const FrameSelection& selection,
                                         ExportReport& report) {
  const auto status_of = [&](std::size_t index) {
    std::uint8_t status = kDone;
    for (const StoredOutput* output : outputs)
      status = std::max(status, output->status()[selection.frame_of(index)]);
    return status;
  };
  constexpr std::size_t kMostStretches = 20;
  std::vector<std::size_t> usable;
  for (std::size_t first = 0, end = 0; first < selection.count; first = end) {
    const std::uint8_t status = status_of(first);
    for (; end < selection.count && status_of(end) == status; ++end) {
      if (status == kDone) usable.push_back(selection.frame_of(end));
    }
    if (status == kDone) continue;
    report.lost += end - first;
    if (report.faults.size() == kMostStretches)
      report.faults.emplace_back("and more: see frame_status");
    if (report.faults.size() > kMostStretches) continue;
    const std::string frames =
        end - first == 1
            ? fmt::format("frame {}", selection.frame_of(first))
            : fmt::format(
                  "frames {} to {}{}", selection.frame_of(first), selection.frame_of(end - 1),
                  selection.step == 1 ? "" : fmt::format(" in steps of {}", selection.step));
    report.faults.push_back(fmt::format("{}: {}", frames, loss_name(status)));
  }
  report.frames = selection.count;
  return usable;
}

/// Wide enough for names to sort as the numbers do.
std::string padded(std::size_t number, std::size_t count, std::size_t least_digits) {
  return fmt::format("{:0{}}", number, std::max(least_digits, std::to_string(count - 1).size()));
}

/// Names, and writes, the files of one output.
class OutputWriter {
 public:
  OutputWriter(const StoredOutput& output, const StoredResult& result, const ExportOptions& options,
               const Target& target, bool is_only_row)
      : output_(output),
        format_(*target.format),
        stem_(target.stem),
        suffix_(target.suffix),
        is_lone_pattern_(target.is_file && is_only_row && sectors() == 1) {
    const Unit& unit = unit_for(output, options, format_);
    x_ = convert_axis(result, output, unit);
    label_.unit = unit.name;
    label_.wavelength_angstrom = result.wavelength_angstrom;
    label_.with_errors = format_.errors != ErrorColumn::never && output.has_errors();
    if (is_lone_pattern_) return;
    if (!output.name().empty()) stem_ += "_" + output.name();
    // GSAS-II takes any file with one of these in its name for a chi file.
    for (const char* extension : {".chi", ".qchi"}) {
      for (std::size_t at = stem_.find(extension); at != std::string::npos;
           at = stem_.find(extension))
        stem_[at] = '_';
    }
  }

  [[nodiscard]] const StoredOutput& output() const { return output_; }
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
      const StoredAxis& azimuthal = output_.azimuthal();
      if (!azimuthal.centres.empty())
        label_.sector = fmt::format("{} {:.6g}", azimuthal.unit, azimuthal.centres[sector]);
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
    return std::max<std::size_t>(1, output_.azimuthal().centres.size());
  }

  [[nodiscard]] std::string title(std::optional<std::size_t> frame, std::size_t sector) const {
    if (is_lone_pattern_) return stem_;
    const std::string title =
        stem_ + "_" + (frame ? padded(*frame, output_.status().size(), 5) : "mean");
    return output_.azimuthal().centres.empty() ? title
                                               : title + "_sector" + padded(sector, sectors(), 3);
  }

  [[nodiscard]] std::string file_name(const std::string& title) const { return title + suffix_; }

  const StoredOutput& output_;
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
  const FrameSlice slice = options.frames ? FrameSlice(*options.frames) : FrameSlice();

  const StoredResult result = open_result(options.result);
  ExportReport report;
  const Outputs outputs = choose_outputs(result, options, *target.format, report.warnings);
  const std::vector<std::size_t> frames =
      sort_out_frames(outputs, slice.select(outputs.front()->status().size()), report);
  if (frames.empty())
    fail("{}: none of these frames has a pattern:\n  {}", options.result,
         fmt::join(report.faults, "\n  "));

  StagedFiles files(target.folder, options.overwrite);
  std::vector<OutputWriter> writers;
  for (const StoredOutput* output : outputs) {
    const OutputWriter& writer =
        writers.emplace_back(*output, result, options, target,
                             outputs.size() == 1 && (options.mean || report.frames == 1));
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
