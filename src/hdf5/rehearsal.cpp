#include "hdf5/rehearsal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>

#include "hdf5/turns.hpp"
#include "hdf5/watchdog.hpp"
#include "platform/interruption.hpp"
#include "platform/stopwatch.hpp"

namespace ringfold::hdf5 {
namespace {

/// A fork may catch some other library's lock in the hands of another thread. A child that has not
/// computed for so long is given up, and its files are read without a rehearsal.
constexpr double kIdleChildSeconds = 20;

[[noreturn]] void play_part(const Journal& journal, const std::function<void()>& reading) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
  const InterruptionScope never({});
  start_watchdog(journal, [] { ::_exit(1); });
  try {
    reading();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the parent meets the same error in its turn.
  }
  ::_exit(0);
}

class Understudy {
 public:
  explicit Understudy(pid_t process) : process_(process) {}
  Understudy(const Understudy&) = delete;
  Understudy& operator=(const Understudy&) = delete;
  ~Understudy() {
    if (has_ended()) return;
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
  }

  /// `lifeline` is a pipe whose other end closes when the child ends.
  void wait(const File& lifeline) {
    clockid_t clock{};
    ::clock_getcpuclockid(process_, &clock);
    timespec computed{};
    for (Stopwatch idle; !has_ended() && idle.seconds() < kIdleChildSeconds;) {
      check_interruption();
      constexpr int kPollMilliseconds = 20;
      pollfd watched{lifeline.descriptor(), POLLIN, 0};
      if (::poll(&watched, 1, kPollMilliseconds) > 0) return;
      const timespec before = computed;
      ::clock_gettime(clock, &computed);
      if (computed.tv_nsec != before.tv_nsec) idle.lap();
    }
  }

 private:
  bool has_ended() { return has_ended_ = has_ended_ || ::waitpid(process_, nullptr, WNOHANG) != 0; }

  pid_t process_;
  bool has_ended_ = false;
};

void rehearse_once(const Journal& journal, const std::function<void()>& reading) {
  const OutsideLibrary outside;
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const File lifeline("a pipe", ends[0]);
  begin_fork();
  const pid_t child = ::fork();
  if (child == 0) play_part(journal, reading);
  end_fork();
  ::close(ends[1]);
  // A process that has no room for a child still reads its files.
  if (child > 0) Understudy(child).wait(lifeline);
}

}  // namespace

void rehearse(const std::function<void()>& reading) {
  if (has_watchdog()) return;
  const Journal journal(File::in_memory_only("the journal of a rehearsal"));
  for (std::size_t blamed = 0;;) {
    rehearse_once(journal, reading);
    const std::size_t now = bar_blamed_files(journal);
    if (std::exchange(blamed, now) == now) return;
  }
}

}  // namespace ringfold::hdf5
