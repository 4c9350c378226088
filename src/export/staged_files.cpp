#include "export/staged_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "export/binary_formats.hpp"
#include "export/text_formats.hpp"
#include "platform/fail.hpp"
#include "platform/file_error.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

int link_name(const File& file, const fs::path& path) {
  const std::string source = fmt::format("/proc/self/fd/{}", file.descriptor());
  return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0 ? 0
                                                                                            : errno;
}

std::optional<File> lock_folder(const fs::path& path) {
  File folder(path, ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (::flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  return folder;
}

/// An empty one may be about to be locked.
void remove_abandoned_stages(const fs::path& base, const std::string& prefix) {
  std::error_code failure;
  for (fs::directory_iterator child(base, failure); !failure && child != fs::directory_iterator();
       child.increment(failure)) {
    std::error_code ignored;
    if (child->path().filename().string().starts_with(prefix) && !fs::is_empty(*child, ignored) &&
        lock_folder(*child))
      fs::remove_all(*child, ignored);
  }
}

}  // namespace

StagedFiles::StagedFiles(fs::path folder, bool replace)
    : folder_(std::move(folder)),
      replace_(replace),
      base_(fs::absolute(folder_.empty() ? "." : folder_)) {
  for (; !name_is_taken(base_) && base_.has_relative_path(); base_ = base_.parent_path())
    absent_folders_.push_back(base_);
  std::error_code ignored;
  if (!fs::is_directory(base_, ignored))
    fail("{}: is not a folder", (absent_folders_.empty() ? folder_ : base_).string());
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  if (!stage_.empty()) fs::remove_all(stage_, ignored);
  for (const fs::path& folder : absent_folders_) ::rmdir(folder.c_str());
}

void StagedFiles::check_free(const std::string& name) const {
  constexpr std::size_t kHeadBytes = 2048;
  const std::string path = folder_ / name;
  if (!name_is_taken(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("{}: is a folder", path);
  const bool is_file = fs::is_regular_file(path, ignored);
  const std::string head = is_file ? File::open_input(path).read_text(0, kHeadBytes) : "";
  if (!is_file || !(head.empty() || is_exported_text(head) || is_exported_binary(path)))
    throw FileError(EEXIST, path +
                                ": exists already, and is no pattern that ringfold wrote, so "
                                "--overwrite does not replace it");
  if (!replace_) throw FileError(EEXIST, path + ": exists already; --overwrite replaces it");
}

const fs::path& StagedFiles::stage() {
  if (!stage_.empty()) return stage_;
  // Some file systems show a lock only on the host that took it.
  const std::string prefix = fmt::format(".ringfold-export-{}-", host_name());
  remove_abandoned_stages(base_, prefix);
  std::string pattern = base_ / (prefix + "XXXXXX");
  if (::mkdtemp(pattern.data()) == nullptr)
    fail("{}: cannot write in this folder: {}", folder_.string(), errno_text(errno));
  if (auto lock = lock_folder(pattern)) stage_lock_.emplace(std::move(*lock));
  return stage_ = pattern;
}

void StagedFiles::put_in_stage(Staged& staged) {
  if (std::exchange(staged.is_in_stage, true) || !staged.file) return;
  if (const int error = link_name(*staged.file, stage() / staged.name))
    fail("{}: cannot create: {}", staged.file->path(), errno_text(error));
}

void StagedFiles::close_files() {
  for (; closed_files_ < files_.size(); ++closed_files_) {
    Staged& staged = files_[closed_files_];
    if (staged.file) staged.file->make_durable();
    put_in_stage(staged);
    staged.file.reset();
  }
}

void StagedFiles::write(const std::string& name, std::string_view text, bool replaces) {
  if (files_.size() - closed_files_ >= descriptor_limit() / 2) close_files();
  const std::string path = folder_ / name;
  int descriptor = ::open(base_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  const bool needs_name = descriptor < 0;
  if (needs_name)
    descriptor = ::open((stage() / name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("{}: cannot create: {}", path, errno_text(errno));
  File file(path, descriptor);
  file.write(0, view_bytes(text));
  file.start_storing(0, text.size());
  file.check_closing();
  files_.push_back({name, std::move(file), needs_name, replace_ || replaces});
}

void StagedFiles::write_by_path(const std::string& name,
                                const std::function<void(const std::string&)>& write) {
  if (files_.size() - closed_files_ >= descriptor_limit() / 2) close_files();
  const std::string path = stage() / name;
  try {
    write(path);
  } catch (const Error& error) {
    throw Error(replaced(error.what(), path, (folder_ / name).string()));
  }
  files_.push_back({name, File::open_input(path), true, replace_});
}

std::vector<std::string> StagedFiles::paths() const {
  std::vector<std::string> all;
  all.reserve(files_.size());
  for (const Staged& staged : files_) all.push_back(folder_ / staged.name);
  return all;
}

int StagedFiles::give_name(Staged& staged) {
  const fs::path path = folder_ / staged.name;
  if (!staged.is_in_stage && staged.file) {
    const int error = link_name(*staged.file, path);
    if (error != EEXIST || !staged.replaces) return error;
  }
  put_in_stage(staged);
  return move_file(stage_ / staged.name, path, staged.replaces);
}

void StagedFiles::publish() {
  for (const Staged& staged : files_) {
    if (staged.file) staged.file->make_durable();
  }
  std::error_code failure;
  if (!absent_folders_.empty()) fs::create_directories(folder_, failure);
  if (failure) fail("{}: cannot create this folder: {}", folder_.string(), failure.message());
  std::vector<fs::path> added;
  for (Staged& staged : files_) {
    const fs::path path = folder_ / staged.name;
    const bool is_new = !staged.replaces || !name_is_taken(path);
    if (const int error = give_name(staged)) {
      // Files that have replaced others stay, since the old ones are gone.
      for (const fs::path& own : added) ::unlink(own.c_str());
      fail("{}: cannot create: {}", path.string(), errno_text(error));
    }
    if (is_new) added.push_back(path);
  }
  make_names_durable(fs::absolute(folder_ / "."));
}

}  // namespace ringfold
