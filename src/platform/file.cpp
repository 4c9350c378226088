#include "platform/file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <tuple>
#include <utility>

#include "platform/fail.hpp"
#include "platform/file_error.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

struct stat status_of(const File& file) {
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0) fail("{}: {}", file.path(), errno_text(errno));
  return status;
}

}  // namespace

std::optional<FileIdentity> identify(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

File::File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open_input(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (const int code = errno; descriptor < 0)
    throw FileError(code, fmt::format("{}: cannot open: {}", path, errno_text(code)));
  File file(path, descriptor);
  const mode_t mode = status_of(file).st_mode;
  if (S_ISDIR(mode)) fail("{}: is a folder, not a file", path);
  if (!S_ISREG(mode)) fail("{}: is not a regular file", path);
  ::fcntl(descriptor, F_SETFL, 0);
  return file;
}

File File::in_memory_only(std::string name) {
  const int descriptor = ::memfd_create("ringfold", MFD_CLOEXEC);
  if (descriptor < 0) fail("{}: cannot be held in memory: {}", name, errno_text(errno));
  return {std::move(name), descriptor};
}

File File::in_temporary_folder(std::string name) {
  std::error_code absent;
  std::string path = std::filesystem::temp_directory_path(absent) / "ringfold-XXXXXX";
  const int descriptor = absent ? -1 : ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0)
    fail("{}: cannot be made in TMPDIR: {}", name, errno_text(absent ? absent.value() : errno));
  ::unlink(path.c_str());
  return {std::move(name), descriptor};
}

std::uint64_t File::size_bytes() const {
  return static_cast<std::uint64_t>(status_of(*this).st_size);
}

FileIdentity File::identity() const {
  const struct stat status = status_of(*this);
  return {status.st_dev, status.st_ino};
}

std::size_t File::read_until_end(std::uint64_t offset, ByteSpan bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::pread(descriptor_, bytes.data() + done, bytes.size() - done,
                                  static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (errno != EINTR) {
      fail("{}: cannot read at byte {}: {}", path_, offset + done, errno_text(errno));
    }
  }
  return done;
}

std::string File::read_text(std::uint64_t offset, std::size_t most_bytes) const {
  std::string text(most_bytes, '\0');
  text.resize(read_until_end(offset, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()}));
  return text;
}

void File::read(std::uint64_t offset, ByteSpan bytes) const {
  if (read_until_end(offset, bytes) != bytes.size()) {
    fail("{} ends at byte {}, before the data does (was it cut short?)", path_, size_bytes());
  }
}

bool File::read_if_cached(std::uint64_t offset, ByteSpan bytes) const {
  const iovec piece{bytes.data(), bytes.size()};
  const ssize_t count = ::preadv2(descriptor_, &piece, 1, static_cast<off_t>(offset), RWF_NOWAIT);
  return std::cmp_equal(count, bytes.size());
}

bool File::is_uncached(std::uint64_t offset) const {
  std::uint8_t byte = 0;
  const iovec piece{&byte, 1};
  return ::preadv2(descriptor_, &piece, 1, static_cast<off_t>(offset), RWF_NOWAIT) < 0 &&
         errno == EAGAIN;
}

void File::start_fetching(std::uint64_t offset, std::size_t count) const {
  // Linux cuts each request down to the device's largest transfer, which is seldom below this.
  constexpr std::size_t kRequestBytes = std::size_t{512} << 10;
  for (std::size_t done = 0; done < count; done += kRequestBytes) {
    ::posix_fadvise(descriptor_, static_cast<off_t>(offset + done),
                    static_cast<off_t>(std::min(kRequestBytes, count - done)), POSIX_FADV_WILLNEED);
  }
}

void File::write(std::uint64_t offset, ByteView bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(offset + done));
    if (count >= 0) {
      done += static_cast<std::size_t>(count);
    } else if (errno != EINTR) {
      fail("{}: cannot write: {}", path_, errno_text(errno));
    }
  }
}

void File::try_resizing(std::uint64_t size_bytes) const {
  std::ignore = ::ftruncate(descriptor_, static_cast<off_t>(size_bytes));
}

void File::try_discarding(std::uint64_t offset, std::size_t count) const {
  ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(count));
}

bool File::in_memory() const {
  struct statfs status{};
  return ::fstatfs(descriptor_, &status) == 0 && status.f_type == TMPFS_MAGIC;
}

void File::reserve() const {
  // Claiming memory takes as long as writing it, and the writers do it in parallel.
  if (in_memory()) return;
  if (::fallocate(descriptor_, 0, 0, static_cast<off_t>(size_bytes())) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    fail("{}: cannot write: {}", path_, errno_text(errno));
  }
}

void File::start_storing(std::uint64_t offset, std::size_t count) const {
  // This is only a hint, and make_durable reports what went wrong.
  ::sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(count),
                    SYNC_FILE_RANGE_WRITE);
}

void File::make_durable() const {
  if (::fdatasync(descriptor_) != 0) fail("{}: cannot write: {}", path_, errno_text(errno));
}

void File::check_closing() const {
  const int copy = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0 || ::close(copy) != 0) fail("{}: cannot write: {}", path_, errno_text(errno));
}

std::string read_text_file(const std::string& path, std::string_view kind) {
  const File file = File::open_input(path);
  const std::uint64_t size = file.size_bytes();
  if (size > limits::kTextFileBytes) {
    fail("{}: {} bytes is too large for {} (the limit is {})", path, size, kind,
         limits::kTextFileBytes);
  }
  return file.read_text(0, size);
}

void write_text_file(const std::string& path, std::string_view text) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("{}: cannot create: {}", path, errno_text(errno));
  const File file(path, descriptor);
  file.write(0, view_bytes(text));
  file.check_closing();
}

bool name_is_taken(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

void make_names_durable(const std::string& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0) ::fsync(File(folder, descriptor).descriptor());
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

int move_file(const std::string& from, const std::string& to, bool replace) {
  if (!replace) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
    if (errno != EINVAL && errno != ENOSYS) return errno;
    // Network file systems lack the flag. Linking also fails on a name that is taken.
    if (::link(from.c_str(), to.c_str()) == 0) {
      ::unlink(from.c_str());
      return 0;
    }
    // Some have no hard links either.
    if (name_is_taken(to)) return EEXIST;
  }
  return std::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

std::size_t descriptor_limit() {
  constexpr rlim_t kPlenty = rlim_t{1} << 20;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::min(limit.rlim_cur, kPlenty);
}

}  // namespace ringfold
