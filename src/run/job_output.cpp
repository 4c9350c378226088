#include "run/job_output.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "result/result_layout.hpp"
#include "run/fingerprint.hpp"

namespace ringfold {

void protect_files(const Links& read, const std::vector<std::string>& outputs,
                   const std::optional<std::string>& report) {
  std::vector<std::string> written;
  for (const std::string& output : outputs)
    std::ranges::copy(OutputFile::names(output), std::back_inserter(written));
  if (report) {
    const auto normal = [](const std::string& path) {
      return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    };
    for (const std::string& name : written) {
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

  for (const auto& file : read.files) {
    const auto identity = identify(file.first);
    if (identity && existing.contains(*identity))
      fail("{}: is an input of this job, and cannot be its output", existing.at(*identity));
  }
}

void protect_inputs(const Settings& settings, const std::vector<std::string>& outputs,
                    const Links& links) {
  Links read = links;
  const auto protect = [&](const std::string& path) { read.add(path, false); };
  for (const ModuleSettings& module : settings.modules) {
    protect(module.files.poni.value_or(""));
    std::ranges::for_each(module.poni.linked_files, protect);
  }
  for (const OutputSettings& output : settings.outputs) protect(output.options.edges.value_or(""));
  protect(settings.options.config.value_or(""));
  protect(settings.options.job.value_or(""));
  protect_files(read, outputs, settings.options.report);
}

std::optional<std::vector<FrameStatus>> finished_already(const OutputFile& output,
                                                         const JobOptions& options,
                                                         const std::string& fingerprint,
                                                         bool compare_device,
                                                         std::vector<std::string>& notes) {
  if (!options.resume || output.partial_exists() || !output.finished_exists()) return std::nullopt;
  try {
    const std::string earlier = read_fingerprint(output.path());
    if (const auto changed =
            difference(options.overwrite ? earlier : with_present_meanings(earlier), fingerprint,
                       compare_device)) {
      fail("{}: is the result of another job: {}; --overwrite replaces it", output.path(),
           *changed);
    }
    std::vector<FrameStatus> status = read_stored_status(output.path());
    if (std::ranges::count(status, FrameStatus::pending) > 0) {
      fail("{}: is unfinished; rename it to {} to resume it", output.path(), output.partial_path());
    }
    if (has_other_meanings(earlier))
      notes.push_back(output.path() +
                      ": stays as another release made it, with the defaults of that; --resume "
                      "--overwrite makes it again");
    return status;
  } catch (const Error&) {
    if (!options.overwrite) throw;
    return std::nullopt;
  }
}

bool can_resume(const OutputFile& output, const JobOptions& options, const std::string& fingerprint,
                bool compare_device, bool may_restart) {
  if (!options.resume || !output.partial_exists()) return false;
  if (output.finished_exists() && !options.overwrite) {
    fail("{}: exists already; add --overwrite to replace it with the resumed job's result",
         output.path());
  }
  try {
    const std::string earlier = read_fingerprint(output.partial_path());
    // Nothing shows that growing inputs still hold what they did, so their rows are not kept.
    const bool keeps_rows = !is_provisional(earlier) && !is_provisional(fingerprint);
    if (const auto changed = difference(earlier, fingerprint, compare_device && keeps_rows)) {
      fail("{}: cannot be resumed: {}; --overwrite without --resume starts again",
           output.partial_path(), *changed);
    }
    return keeps_rows;
  } catch (const Error&) {
    if (!may_restart) throw;
    return false;
  }
}

void count_rows(const std::vector<FrameStatus>& status, ScanReport& report) {
  const auto count = [&](FrameStatus kind) {
    return static_cast<std::size_t>(std::ranges::count(status, kind));
  };
  report.frames = status.size();
  report.done = count(FrameStatus::done);
  report.missing = count(FrameStatus::missing);
  report.damaged = count(FrameStatus::damaged);
}

}  // namespace ringfold
