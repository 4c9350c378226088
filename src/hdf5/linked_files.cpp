#include "hdf5/linked_files.hpp"

#include <cstdlib>
#include <vector>

#include "platform/file.hpp"
#include "platform/text.hpp"

namespace ringfold::hdf5 {
namespace fs = std::filesystem;

std::optional<std::string> find_linked_file(const fs::path& referrer, const fs::path& name,
                                            const char* prefix_variable) {
  if (name == ".") return referrer;
  if (name.is_absolute() && identify(name)) return name;
  std::vector<fs::path> folders;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): ringfold never changes the environment.
  if (const char* prefixes = std::getenv(prefix_variable)) {
    constexpr std::string_view kOrigin = "${ORIGIN}";
    for (const std::string_view prefix : split(prefixes, ':')) {
      if (prefix.starts_with(kOrigin))
        folders.emplace_back(referrer.parent_path().concat(prefix.substr(kOrigin.size())));
      if (prefix.starts_with('/')) folders.emplace_back(prefix);
    }
  }
  std::error_code unresolved;
  folders.insert(folders.end(),
                 {referrer.parent_path(), fs::canonical(referrer, unresolved).parent_path()});
  // An absolute path from the machine that wrote the file is retried by its last part.
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  for (const fs::path& folder : folders) {
    if (folder.is_absolute() && identify(folder / relative)) return folder / relative;
  }
  return std::nullopt;
}

}  // namespace ringfold::hdf5
