#include "export/staged_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/fail.hpp"
#include "base/file.hpp"

namespace ringfold {

namespace fs = std::filesystem;

StagedFiles::StagedFiles(fs::path folder, bool replace)
    : folder_(std::move(folder)), replace_(replace) {
  std::error_code ignored;
  if (fs::exists(folder_, ignored) && !fs::is_directory(folder_, ignored))
    fail("{}: is not a folder", folder_.string());
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  if (!stage_.empty()) fs::remove_all(stage_, ignored);
  for (const fs::path& folder : made_) ::rmdir(folder.c_str());
}

void StagedFiles::check_free(const std::string& name) const {
  const fs::path path = folder_ / name;
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (fs::is_directory(status)) fail("{}: is a folder", path.string());
  if (fs::exists(status) && !replace_)
    fail("{}: exists already; --overwrite replaces it", path.string());
}

void StagedFiles::make_stage() {
  std::error_code error;
  for (fs::path path = folder_;
       !path.empty() && fs::symlink_status(path, error).type() == fs::file_type::not_found;
       path = path.parent_path())
    made_.push_back(path);
  fs::create_directories(folder_, error);
  if (error) fail("{}: cannot create this folder: {}", folder_.string(), error.message());
  std::string pattern = folder_ / ".ringfold-export-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr)
    fail("{}: cannot write in this folder: {}", folder_.string(), errno_text(errno));
  stage_ = pattern;
}

void StagedFiles::write(const std::string& name, std::string_view text) {
  if (stage_.empty()) make_stage();
  write_text_file(stage_ / name, text);
  names_.push_back(name);
}

void StagedFiles::publish() {
  for (std::size_t index = 0; index < names_.size(); ++index) {
    const int error = move_file(stage_ / names_[index], folder_ / names_[index], replace_);
    if (error == 0) continue;
    // Files that have replaced others stay, since the old ones are gone.
    for (std::size_t done = 0; done < index && !replace_; ++done)
      ::unlink((folder_ / names_[done]).c_str());
    fail("{}: cannot create: {}", (folder_ / names_[index]).string(), errno_text(error));
  }
}

}  // namespace ringfold
