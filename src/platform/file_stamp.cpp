#include "platform/file_stamp.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <functional>

namespace ringfold {
namespace {

using Seconds = std::chrono::duration<double>;

/// No file system keeps times more coarsely than this.
constexpr double kTickSeconds = 2;

}  // namespace

double FileStamp::age_seconds() const {
  return Seconds(std::chrono::system_clock::now().time_since_epoch() - modified).count();
}

std::optional<FileStamp> stamp_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileStamp{{status.st_dev, status.st_ino},
                   static_cast<std::uint64_t>(status.st_size),
                   std::chrono::seconds(status.st_mtim.tv_sec) +
                       std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

void FileWatch::add(const std::string& path) {
  const std::optional<FileStamp> stamp = stamp_of(path);
  const auto [identity, size_bytes, modified] = stamp.value_or(FileStamp{});
  digest_ =
      std::hash<std::string>()(fmt::format("{} {} {} {} {} {}", digest_, identity.device,
                                           identity.inode, size_bytes, modified.count(), path));
  const Seconds reading = std::chrono::steady_clock::now() - began_;
  unsettled_ |= stamp && stamp->age_seconds() < reading.count() + kTickSeconds;
}

}  // namespace ringfold
