#include "job/protection.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>

#include "platform/limits.hpp"
#include "result/output_file.hpp"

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
                    const std::vector<const Links*>& links) {
  for (const Links* own : links) protect_files(*own, outputs, settings.options.report);
  Links read;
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

void check_report_path(const std::string& path, std::string_view key) {
  const bool exists = identify(path).has_value();
  const std::string writable =
      exists ? path : std::filesystem::absolute(path).parent_path().string();
  if (::access(writable.c_str(), W_OK) != 0) fail("{}: cannot write: {}", path, errno_text(errno));
  if (!exists) return;
  const std::uint64_t size = File::open_input(path).size_bytes();
  if (size == 0) return;
  if (size > limits::kTextFileBytes ||
      read_text_file(path, "a report").find(key) == std::string::npos) {
    fail("{}: exists already and is not a report, so it is never replaced; choose another name",
         path);
  }
}

}  // namespace ringfold
