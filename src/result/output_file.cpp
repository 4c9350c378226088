#include "result/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "platform/fail.hpp"
#include "platform/file_error.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

void check_suffix(const std::string& path) {
  constexpr std::string_view kOtherFormats =
      ".xy .xye .dat .chi .fxye .csv .txt .tsv .gsa .xrdml .iq .json .toml .poni .tif .tiff .edf "
      ".cbf .npy .npz .png .jpg .pdf .svg";
  if (has_suffix(path, kOtherFormats))
    fail<UsageError>("{}: would be an HDF5 file, and no {} file; give it the suffix .h5", path,
                     suffix_of(path));
}

[[noreturn]] void fail_busy(const std::string& output) {
  throw FileError(EBUSY, output + ": another job is writing it");
}

/// Returns false if `to` exists and may not be replaced.
bool move(const std::string& from, const std::string& to, bool replace) {
  const int error = move_file(from, to, replace);
  if (error == EEXIST) return false;
  if (error != 0) fail("{}: cannot be renamed to {}: {}", from, to, errno_text(error));
  make_names_durable(fs::absolute(to).parent_path());
  return true;
}

}  // namespace

std::array<std::string, 3> OutputFile::names(const std::string& path) {
  return {path, path + ".partial", path + ".partial.new"};
}

/// The lock belongs to the open file, so it ends with the process. It is of another kind than
/// HDF5's, and does not keep readers out.
File OutputFile::open_locked(const std::string& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor < 0) fail("{}: cannot write {}: {}", path_, path, errno_text(errno));
  File file(path_, descriptor);
  struct flock lock{};
  lock.l_type = F_WRLCK;
  if (::fcntl(descriptor, F_OFD_SETLK, &lock) != 0) {
    if (errno == EAGAIN || errno == EACCES) fail_busy(path_);
    if (!lock_file_)
      lock_file_ = LockFile::try_take(
          fs::path(path_).replace_filename("." + fs::path(path_).filename().string() + ".lock"));
    if (!lock_file_) fail_busy(path_);
  }
  // The lock's last holder may have renamed the file since it was opened here.
  if (identify(path) != file.identity()) fail_busy(path_);
  return file;
}

File OutputFile::create_new() {
  File file = open_locked(new_path_, O_CREAT);
  if (file.size_bytes() == 0) return file;
  // What a killed job left is not written over, since it may have another name too.
  ::unlink(new_path_.c_str());
  return open_locked(new_path_, O_CREAT);
}

OutputFile::OutputFile(std::string path, OutputKind kind)
    : path_(std::move(path)),
      kind_(kind),
      partial_path_(names(path_)[1]),
      new_path_(names(path_)[2]) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::is_directory(status) || path_.ends_with('/'))
    fail("{}: is a folder; name a file as the output", path_);
  if (fs::exists(status) && !fs::is_regular_file(status)) fail("{}: is not a regular file", path_);
  const fs::path folder = fs::absolute(path_).parent_path();
  if (::access(folder.c_str(), W_OK) != 0)
    fail("{}: cannot write in {}: {}", path_, folder.string(), errno_text(errno));
  check_suffix(path_);
  check_may_replace(path_, kind_);
  if (!name_is_taken(partial_path_)) return;
  if (std::filesystem::is_symlink(partial_path_)) check_may_replace(partial_path_, kind_);
  partial_ = std::make_unique<File>(open_locked(partial_path_, 0));
  check_may_replace(partial_path_, kind_);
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

void OutputFile::create_partial(bool replace, const LayOut& lay_out) {
  auto file = std::make_unique<File>(create_new());
  const bool replaces_partial = partial_exists();
  try {
    if (!replaces_partial && name_is_taken(partial_path_)) fail_busy(path_);
    if (!replace) check_absent();
    lay_out(new_path_, *file);
    file->reserve();
    // The earlier one's lock is held until its name has passed to this one.
    if (replaces_partial) {
      file->make_durable();
      move(new_path_, partial_path_, true);
    }
  } catch (...) {
    ::unlink(new_path_.c_str());
    throw;
  }
  partial_ = std::move(file);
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
  partial().check_closing();
  if (!move(working_path(), path_, replace && may_replace(path_, kind_))) {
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
