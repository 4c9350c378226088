#include "platform/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "platform/fail.hpp"
#include "platform/file.hpp"

namespace ringfold {
namespace {

using Clock = std::chrono::steady_clock;

// An answer begins with one of the first two letters, and its text is followed by the last.
constexpr char kReturned = 'r';
constexpr char kThrown = 't';
constexpr char kEnd = '\0';

/// Keeps the parent's files and their locks from a child that may outlive it. Returns `answers`.
int leave_parent(int answers) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If the work calls exit, the parent's handlers must not run and flush the parent's files.
  static_cast<void>(std::atexit([] { ::_exit(1); }));
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  constexpr int kAnswers = STDERR_FILENO + 1;
  ::dup2(answers, kAnswers);
  const int nowhere = ::open("/dev/null", O_RDWR);
  for (int descriptor = 0; descriptor < kAnswers; ++descriptor) ::dup2(nowhere, descriptor);
#ifdef SYS_close_range
  ::syscall(SYS_close_range, kAnswers + 1, ~0U, 0);
#endif
  return kAnswers;
}

[[noreturn]] void answer(int descriptor, const std::function<std::string()>& work) noexcept {
  std::string text;
  try {
    text = kReturned + work();
  } catch (const std::exception& error) {
    text = kThrown + std::string(error.what());
  }
  text += kEnd;
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = ::write(descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) break;
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  ::_exit(0);
}

/// Returns as much as arrives by the deadline.
std::string read_answer(int descriptor, Clock::time_point deadline) {
  std::string text;
  while (!text.ends_with(kEnd) && Clock::now() < deadline) {
    constexpr int kPollMilliseconds = 100;
    pollfd watched{descriptor, POLLIN, 0};
    if (::poll(&watched, 1, kPollMilliseconds) <= 0) continue;
    std::array<char, 4096> part{};
    const ssize_t count = ::read(descriptor, part.data(), part.size());
    if (count == 0) break;
    if (count > 0) text.append(part.data(), static_cast<std::size_t>(count));
  }
  return text;
}

/// A process that is stuck in a driver cannot even be killed, so the wait is bounded.
void end_child(pid_t child) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  while (::waitpid(child, nullptr, WNOHANG) == 0 && Clock::now() < deadline) {
    ::kill(child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// Returns the answer, which lacks its end if the child crashed.
std::string ask_child(std::string_view subject, std::chrono::seconds patience,
                      const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot try {}: {}", subject, errno_text(errno));
  const File answers("a pipe", ends[0]);
  pid_t child = 0;
  {
    const File own_end("a pipe", ends[1]);
    child = ::fork();
    if (child < 0) fail("cannot try {}: {}", subject, errno_text(errno));
    if (child == 0) answer(leave_parent(own_end.descriptor()), work);
  }
  const Clock::time_point deadline = Clock::now() + patience;
  std::string text = read_answer(answers.descriptor(), deadline);
  const bool late = !text.ends_with(kEnd) && Clock::now() >= deadline;
  end_child(child);
  if (late) fail("{} did not answer within {} s", subject, patience.count());
  return text;
}

}  // namespace

std::string run_in_child(std::string_view subject, std::chrono::seconds patience,
                         const std::function<std::string()>& work) {
  std::string text = ask_child(subject, patience, work);
  // A fork can catch another thread in the midst of loading a library, so one crash proves little.
  if (!text.ends_with(kEnd)) text = ask_child(subject, patience, work);
  if (!text.ends_with(kEnd)) fail("{} crashed", subject);
  text.pop_back();
  if (text.front() == kThrown) throw Error(text.substr(1));
  return text.substr(1);
}

}  // namespace ringfold
