#include "tools/profile/scratch_folder.hpp"

#include <cerrno>
#include <cstdlib>

#include "platform/fail.hpp"

namespace ringfold::profile {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder(const std::optional<std::string>& parent) {
  std::error_code failure;
  const fs::path folder = parent ? fs::path(*parent) : fs::temp_directory_path(failure);
  if (failure) fail("TMPDIR cannot be used: {}; --scratch names a folder", failure.message());
  std::string name = fs::absolute(folder / "ringfold-bench-XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) {
    fail("{}: cannot make a temporary folder in it: {}; --scratch names another", folder.string(),
         errno_text(errno));
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace ringfold::profile
