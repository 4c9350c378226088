#include "output/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "base/file_error.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

/// Also true for a symbolic link that leads nowhere.
bool name_is_taken(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

[[noreturn]] void fail_busy(const std::string& output) {
  throw FileError(EBUSY, output + ": another job is writing it");
}

/// The lock belongs to the open file, so it ends with the process. It is of another kind than
/// HDF5's, and does not keep readers out.
File open_locked(const std::string& path, int flags, const std::string& output) {
  const int descriptor = ::open(path.c_str(), flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor < 0) fail("{}: cannot write {}: {}", output, path, errno_text(errno));
  File file(output, descriptor);
  struct flock lock{};
  lock.l_type = F_WRLCK;
  // Any other failure means a file system without locks, where the job must still run.
  if (::fcntl(descriptor, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES))
    fail_busy(output);
  // The lock's last holder may have renamed the file since it was opened here.
  if (identify(path) != file.identity()) fail_busy(output);
  return file;
}

/// False if `to` exists and may not be replaced.
bool move(const std::string& from, const std::string& to, bool replace) {
  const int error = move_file(from, to, replace);
  if (error == EEXIST) return false;
  if (error != 0) fail("{}: cannot be renamed to {}: {}", from, to, errno_text(error));
  const int folder =
      ::open(fs::absolute(to).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) ::fsync(File(to, folder).descriptor());
  return true;
}

}  // namespace

std::array<std::string, 3> OutputFile::names(const std::string& path) {
  return {path, path + ".partial", path + ".partial.new"};
}

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)), partial_path_(names(path_)[1]), new_path_(names(path_)[2]) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::is_directory(status) || path_.ends_with('/'))
    fail("{}: is a folder; name a file as the output", path_);
  if (fs::exists(status) && !fs::is_regular_file(status)) fail("{}: is not a regular file", path_);
  const fs::path folder = fs::absolute(path_).parent_path();
  if (::access(folder.c_str(), W_OK) != 0)
    fail("{}: cannot write in {}: {}", path_, folder.string(), errno_text(errno));
  if (name_is_taken(partial_path_))
    partial_ = std::make_unique<File>(open_locked(partial_path_, 0, path_));
}

OutputFile::~OutputFile() {
  if (is_new_) discard_partial();
}

bool OutputFile::finished_exists() const { return name_is_taken(path_); }

void OutputFile::check_absent() const {
  if (finished_exists())
    throw FileError(EEXIST, path_ + ": exists already; --overwrite replaces it");
  if (partial_exists()) {
    throw FileError(
        EEXIST, partial_path_ +
                    ": holds unfinished work; --resume goes on with it, --overwrite starts again");
  }
}

void OutputFile::create_partial(bool replace,
                                const std::function<void(const std::string&)>& lay_out) {
  File file = open_locked(new_path_, O_CREAT, path_);
  const bool replaces_partial = partial_exists();
  try {
    if (!replaces_partial && name_is_taken(partial_path_)) fail_busy(path_);
    if (!replace) check_absent();
    lay_out(new_path_);
    file.reserve();
    // The earlier one's lock is held until its name has passed to this one.
    if (replaces_partial) {
      file.make_durable();
      move(new_path_, partial_path_, true);
    }
  } catch (...) {
    ::unlink(new_path_.c_str());
    throw;
  }
  partial_ = std::make_unique<File>(std::move(file));
  is_new_ = !replaces_partial;
}

void OutputFile::establish() {
  if (!is_new_) return;
  partial().make_durable();
  if (!move(new_path_, partial_path_, false)) fail_busy(path_);
  is_new_ = false;
}

void OutputFile::publish(bool replace) {
  partial().make_durable();
  if (!move(working_path(), path_, replace)) {
    establish();
    fail("{}: has appeared since the job began, so the result stays at {}", path_, partial_path_);
  }
  partial_.reset();
  is_new_ = false;
}

void OutputFile::discard_partial() {
  if (partial_) ::unlink(working_path().c_str());
  partial_.reset();
  is_new_ = false;
}

}  // namespace ringfold
