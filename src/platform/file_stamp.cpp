#include "platform/file_stamp.hpp"

#include <sys/stat.h>

#include <algorithm>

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
  const std::optional<FileStamp>& stamp = stamps_[path] = stamp_of(path);
  const Seconds reading = std::chrono::steady_clock::now() - began_;
  unsettled_ |= stamp && stamp->age_seconds() < reading.count() + kTickSeconds;
}

bool FileWatch::may_have_changed() const {
  return unsettled_ || std::ranges::any_of(stamps_, [](const auto& file) {
           return stamp_of(file.first) != file.second;
         });
}

}  // namespace ringfold
