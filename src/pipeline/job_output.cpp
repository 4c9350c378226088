#include "pipeline/job_output.hpp"

#include <filesystem>
#include <map>

#include "output/row_writer.hpp"
#include "pipeline/provenance.hpp"

namespace ringfold {

void protect_inputs(const Settings& settings, const Links& links) {
  const auto names = OutputFile::names(settings.output);
  std::vector<std::string> written(names.begin(), names.end());
  if (const auto& report = settings.options.report) {
    const auto normal = [](const std::string& path) {
      return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    };
    for (const std::string& name : names) {
      if (normal(name) == normal(*report))
        fail<UsageError>("{}: cannot be both the report and the output", *report);
    }
    written.push_back(*report);
  }
  std::map<FileIdentity, std::string> existing;
  for (const std::string& path : written) {
    if (const auto identity = identify(path)) existing.emplace(*identity, path);
  }
  if (existing.empty()) return;

  const auto protect = [&](const std::string& path) {
    const auto identity = identify(path);
    if (identity && existing.contains(*identity))
      fail("{}: is an input of this job, and cannot be its output", existing.at(*identity));
  };
  for (const auto& file : links.files) protect(file.first);
  for (const ModuleSettings& module : settings.modules) {
    protect(module.files.poni.value_or(""));
    std::ranges::for_each(module.poni.linked_files, protect);
  }
  for (const OutputSettings& output : settings.outputs) protect(output.options.edges.value_or(""));
  protect(settings.options.config.value_or(""));
  protect(settings.options.job.value_or(""));
}

std::optional<std::vector<FrameStatus>> finished_already(const OutputFile& output,
                                                         const JobOptions& options,
                                                         const ResultDescription& description) {
  if (!options.resume || output.partial_exists() || !output.finished_exists()) return std::nullopt;
  try {
    if (const auto changed =
            difference(read_fingerprint(output.path()), description.fingerprint, false)) {
      fail("{}: is the result of another job: {}; --overwrite replaces it", output.path(),
           *changed);
    }
    std::vector<FrameStatus> status =
        read_frame_status(File::open_input(output.path()),
                          locate_arrays(output.path(), description), description.rows);
    if (std::ranges::count(status, FrameStatus::pending) > 0) {
      fail("{}: is unfinished; rename it to {} to resume it", output.path(), output.partial_path());
    }
    return status;
  } catch (const Error&) {
    if (!options.overwrite) throw;
    return std::nullopt;
  }
}

void check_resumable(const OutputFile& output, const JobOptions& options,
                     const std::string& fingerprint) {
  if (const auto changed = difference(read_fingerprint(output.partial_path()), fingerprint, true)) {
    fail("{}: cannot be resumed: {}; --overwrite without --resume starts again",
         output.partial_path(), *changed);
  }
  if (output.finished_exists() && !options.overwrite) {
    fail("{}: exists already; add --overwrite to replace it with the resumed job's result",
         output.path());
  }
}

}  // namespace ringfold
