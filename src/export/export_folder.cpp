#include "export/export_folder.hpp"

#include <algorithm>
#include <filesystem>

#include "export/target.hpp"
#include "hdf5/read_only_driver.hpp"
#include "input/suffixes.hpp"
#include "platform/fail.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"
#include "result/own_files.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

/// Links come after the files, so that a result with several names is exported under its own.
std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (fs::recursive_directory_iterator child(folder, failure); !failure && child != end(child);
       child.increment(failure)) {
    check_interruption();
    std::error_code ignored;
    if (child->path().filename().string().starts_with('.')) {
      child.disable_recursion_pending();
    } else if (child->is_regular_file(ignored)) {
      files.push_back(*child);
    }
  }
  if (failure) fail("{}: cannot be listed whole: {}", folder.string(), failure.message());
  std::ranges::sort(files, natural_less, &fs::path::native);
  std::ranges::stable_partition(files, [](const fs::path& path) { return !is_symlink(path); });
  return files;
}

}  // namespace

void export_folder(const ExportOptions& options, const FolderListener& listener) {
  if (Target(options).is_file)
    fail<UsageError>("{}: is a folder of results, so -o must be a folder too", options.result);
  std::set<FileIdentity> seen;
  std::set<std::string> written;
  for (const fs::path& path : list_files(options.result)) {
    check_interruption();
    ExportOptions own = options;
    own.result = path;
    own.output = (options.output / path.parent_path().lexically_relative(options.result) / "")
                     .lexically_normal();
    try {
      if (!is_result_file(path)) {
        // A file that cannot be opened may have been a result.
        if (has_hdf5_suffix(path)) hdf5::open_input(path);
        continue;
      }
      if (!seen.insert(identify(path).value_or(FileIdentity())).second) continue;
      const ExportedResult result = open_result(path);
      if (result.description.part) {
        listener.on_left_out(result.name + ": left out, being a part that --shard wrote");
      } else {
        listener.on_exported(export_result(result, own, &written));
      }
    } catch (const Error& error) {
      listener.on_failed(error.what());
    }
  }
  if (seen.empty()) fail("{}: holds no result of ringfold", options.result);
}

}  // namespace ringfold
