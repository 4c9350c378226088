#include "export/export.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "export/output_writer.hpp"
#include "input/frame_selection.hpp"
#include "platform/choice.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

std::vector<ExportedOutput> choose_outputs(const ExportedResult& result,
                                           const ExportOptions& options, const Target& target,
                                           std::vector<std::string>& warnings) {
  std::vector<ExportedOutput> outputs;
  std::vector<std::string> names;
  std::vector<std::string> obstacles;
  for (const OutputDescription& description : result.description.outputs) {
    const ExportedOutput output{result, description};
    if (!output.name().empty()) names.push_back(excerpt(output.name()));
    if (options.name && output.name() != *options.name) continue;
    if (const auto why = target.obstacle(output, options)) {
      obstacles.push_back(*why);
    } else {
      outputs.push_back(output);
    }
  }
  if (outputs.empty() && obstacles.empty()) {
    fail("{}: has no output '{}'; {}", result.name, options.name.value_or(""),
         names.empty() ? "its only one has no name"
                       : fmt::format("choose from {}", fmt::join(names, ", ")));
  }
  if (outputs.empty()) fail("{}", fmt::join(obstacles, "\n  "));
  for (const std::string& why : obstacles) warnings.push_back("left out " + why);
  return outputs;
}

void report_lost_rows(std::span<const FrameStatus> rows, const FrameSelection& selection,
                      ExportReport& report) {
  const auto status_of = [&](std::size_t index) { return rows[selection.frame_of(index)]; };
  constexpr std::size_t kMostStretches = 20;
  for (std::size_t first = 0, end = 0; first < selection.count(); first = end) {
    const FrameStatus status = status_of(first);
    while (end < selection.count() && status_of(end) == status) ++end;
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
}

std::vector<OutputWriter::Row> select_rows(const ExportedResult& result,
                                           const ExportOptions& options, ExportReport& report) {
  const FrameSelection selection =
      (options.frames ? FrameList(*options.frames) : FrameList()).select(result.status.size());
  report_lost_rows(result.status, selection, report);
  std::vector<OutputWriter::Row> rows;
  std::vector<bool> is_taken(result.status.size());
  for (std::size_t i = 0; i < selection.count(); ++i) {
    const std::size_t row = selection.frame_of(i);
    if (is_taken[row])
      fail<UsageError>("--frames {} names a frame twice", options.frames.value_or(""));
    is_taken[row] = true;
    rows.emplace_back(row);
  }
  if (report.lost == report.frames)
    fail("{}: none of these frames has a pattern:\n  {}", result.name,
         fmt::join(report.faults, "\n  "));
  return rows;
}

}  // namespace

ExportReport export_result(const ExportedResult& result, const ExportOptions& options,
                           std::set<std::string>* written) {
  ExportReport report;
  report.result = result.name;
  const Target target(options);
  const std::vector<ExportedOutput> outputs =
      choose_outputs(result, options, target, report.warnings);
  const std::vector<OutputWriter::Row> rows = select_rows(result, options, report);
  StagedFiles files(target.folder, options.overwrite);
  std::vector<OutputWriter> writers;
  for (const ExportedOutput& output : outputs) {
    const OutputWriter& writer =
        writers.emplace_back(output, options, target, rows, outputs.size() == 1);
    for (const std::string& name : writer.file_names()) {
      if (const std::string path = target.folder / name;
          written != nullptr && written->contains(path))
        fail("{}: would be written as {}, which another result has just become", result.name, path);
      files.check_free(name);
    }
  }
  const bool is_lone_file = writers.front().is_lone_file();
  const std::string index_name = target.stem + ".index.tsv";
  std::optional<IndexTable> index;
  if (!is_lone_file && !options.mean && !target.joins_rows())
    index.emplace(target.folder / index_name, result);
  for (OutputWriter& writer : writers) {
    writer.write(files, index ? &*index : nullptr);
    writer.add_warnings(report.warnings);
  }
  if (files.size() == 0) fail("nothing to write:\n  {}", fmt::join(report.warnings, "\n  "));
  const std::vector<std::string> paths = files.paths();
  if (index) files.write(index_name, index->text(), true);
  files.publish();
  if (written != nullptr) written->insert(paths.begin(), paths.end());
  report.files = paths;
  report.place = target.is_file && !is_lone_file
                     ? (target.folder / (target.stem + "_*" + target.suffix)).string()
                     : options.output;
  return report;
}

void check_export_options(const ExportOptions& options) {
  static_cast<void>(Target(options));
  if (options.unit) choose(kUnits, *options.unit, "--unit");
  if (options.frames) static_cast<void>(FrameList(*options.frames));
}

void check_text_target(const std::string& path, bool overwrite) {
  const std::filesystem::path file = path;
  const StagedFiles files(file.parent_path(), overwrite);
  files.check_free(file.filename());
  files.check_free(file.stem().string() + "_00000" + file.extension().string());
}

}  // namespace ringfold
