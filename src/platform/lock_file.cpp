#include "platform/lock_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <utility>

#include "platform/fail.hpp"
#include "platform/file_stamp.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr std::chrono::seconds kHeartbeatInterval{10};
constexpr double kLapseSeconds = 60;

bool holder_has_ended(const std::string& path) {
  constexpr std::size_t kMostBytes = 256;
  try {
    const std::string holder = File::open_input(path).read_text(0, kMostBytes);
    const auto words = split(trim(holder), ' ');
    const auto process = parse_number<pid_t>(words.back());
    return words.front() == host_name() && process && *process > 0 && ::kill(*process, 0) != 0 &&
           errno == ESRCH;
  } catch (const Error&) {
    return false;
  }
}

void remove_if_lapsed(const std::string& path) {
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (stamp && (stamp->age_seconds() > kLapseSeconds || holder_has_ended(path)) &&
      stamp_of(path) == stamp)
    ::unlink(path.c_str());
}

}  // namespace

std::unique_ptr<LockFile> LockFile::try_take(const std::string& path) {
  remove_if_lapsed(path);
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0 && errno == EEXIST) return nullptr;
  if (descriptor < 0) fail("{}: cannot create: {}", path, errno_text(errno));
  auto lock = std::make_unique<LockFile>(File(path, descriptor));
  lock->file_.write(0, view_bytes(fmt::format("{} {}\n", host_name(), ::getpid())));
  return lock;
}

std::unique_ptr<LockFile> LockFile::take(const std::string& path) {
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(2 * kLapseSeconds);
  while (std::chrono::steady_clock::now() < deadline) {
    if (auto lock = try_take(path)) return lock;
    check_interruption();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  fail("{}: another job has been holding this lock for minutes", path);
}

LockFile::LockFile(File file)
    : file_(std::move(file)), heartbeat_([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any never;
        std::unique_lock lock(mutex);
        while (
            !never.wait_for(lock, stop, kHeartbeatInterval, [&] { return stop.stop_requested(); }))
          ::futimens(file_.descriptor(), nullptr);
      }) {}

LockFile::~LockFile() {
  struct stat status{};
  // A lock that has lapsed may be another's by now.
  if (::fstat(file_.descriptor(), &status) == 0 &&
      identify(file_.path()) == FileIdentity{status.st_dev, status.st_ino})
    ::unlink(file_.path().c_str());
}

}  // namespace ringfold
