#include "hdf5/watchdog.hpp"

#include <execinfo.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <ctime>
#include <exception>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "hdf5/handle.hpp"

namespace ringfold::hdf5 {
namespace {

constexpr char kBlameNote = 'b';
constexpr std::array kCrashSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
/// A tick that is still on its way when the program starts anew is ignored by default.
constexpr int kTickSignal = SIGURG;
/// Ticks count the thread's own computing, so that slow storage is never taken for a hang.
constexpr std::size_t kTicksASecond = 4;
/// One call may take so long, and longer in a file with much structure to work through.
constexpr std::size_t kLeastPatienceSeconds = 3;
constexpr std::size_t kMostPatienceSeconds = 600;
constexpr std::size_t kBytesASecondOfPatience = 100'000;

struct Blame {
  FileStamp file;
  bool hangs = false;
};

/// The signal handlers read this.
struct Watch {
  const Journal* journal = nullptr;
  void (*leave)() = nullptr;
  /// A forked child inherits the handlers, but its faults are its own.
  pid_t process = 0;
  std::uintptr_t library_begin = 0;
  std::uintptr_t library_end = 0;
  std::array<struct sigaction, NSIG> earlier_actions{};
  std::optional<FileStamp> last_read;
  std::size_t most_read_bytes = 0;
  unsigned seen_progress = 0;
  std::size_t stuck_ticks = 0;
};

Watch watch;
thread_local bool is_watched = false;

std::mutex barred_mutex;
thread_local std::optional<std::string> barred_refusal;

std::vector<Blame>& barred() {
  static std::vector<Blame> blames;
  return blames;
}

int find_library_code(dl_phdr_info* object, std::size_t /*size*/, void* /*data*/) {
  const auto function = reinterpret_cast<std::uintptr_t>(&H5Fopen);
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const std::uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type != PT_LOAD || function - begin >= segment.p_memsz) continue;
    watch.library_begin = begin;
    watch.library_end = begin + segment.p_memsz;
  }
  return 0;
}

bool is_within_library() {
  std::array<void*, 64> callers{};
  const int count = ::backtrace(callers.data(), callers.size());
  return std::any_of(callers.begin(), callers.begin() + count, [](void* caller) {
    const auto address = reinterpret_cast<std::uintptr_t>(caller);
    return address >= watch.library_begin && address < watch.library_end;
  });
}

void blame_last_file(bool hangs) {
  // A file that is barred but still open would be blamed without end.
  if (!watch.last_read || std::ranges::count(barred(), *watch.last_read, &Blame::file) > 0) return;
  const Blame blame{*watch.last_read, hangs};
  watch.journal->add(kBlameNote, view_bytes(&blame, 1));
  watch.leave();
}

void on_crash(int signal) {
  // The C library aborts when it finds that memory was overwritten, which may be much later. An
  // exception that nothing has caught is a fault of ringfold's own.
  const bool is_overwritten = signal == SIGABRT && !std::current_exception();
  if (is_watched && ::getpid() == watch.process && (is_overwritten || is_within_library()))
    blame_last_file(false);
  ::sigaction(signal, &watch.earlier_actions.at(static_cast<std::size_t>(signal)), nullptr);
  static_cast<void>(::raise(signal));
}

void on_tick(int /*signal*/) {
  const unsigned now = progress_count.load(std::memory_order_relaxed);
  const bool is_stuck = std::exchange(watch.seen_progress, now) == now && is_within_library();
  watch.stuck_ticks = is_stuck ? watch.stuck_ticks + 1 : 0;
  const std::size_t seconds =
      std::min(kLeastPatienceSeconds + watch.most_read_bytes / kBytesASecondOfPatience,
               kMostPatienceSeconds);
  if (watch.stuck_ticks >= seconds * kTicksASecond) blame_last_file(true);
}

void start_ticks() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kTickSignal;
  event._sigev_un._tid = static_cast<pid_t>(::syscall(SYS_gettid));
  timer_t timer{};
  constexpr timespec kTick{0, 1'000'000'000 / kTicksASecond};
  const itimerspec ticks{kTick, kTick};
  if (::timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0)
    ::timer_settime(timer, 0, &ticks, nullptr);
}

}  // namespace

void start_watchdog(const Journal& journal, void (*leave)()) {
  watch.journal = &journal;
  watch.leave = leave;
  watch.process = ::getpid();
  is_watched = true;
  ::dl_iterate_phdr(find_library_code, nullptr);
  // The first call loads the unwinder, which a signal handler could not do.
  is_within_library();

  // A structure that leads back to itself overflows the thread's own stack.
  static std::array<char, std::size_t{256} << 10> handler_stack;
  const stack_t stack{handler_stack.data(), 0, handler_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  action.sa_handler = on_crash;
  sigset_t used{};
  ::sigemptyset(&used);
  for (const int signal : kCrashSignals) {
    ::sigaction(signal, &action, &watch.earlier_actions.at(static_cast<std::size_t>(signal)));
    ::sigaddset(&used, signal);
  }
  action.sa_handler = on_tick;
  ::sigaction(kTickSignal, &action, nullptr);
  ::sigaddset(&used, kTickSignal);
  // A program that was started from a handler has that signal blocked.
  ::pthread_sigmask(SIG_UNBLOCK, &used, nullptr);
  start_ticks();
}

bool has_watchdog() { return is_watched; }

std::size_t bar_blamed_files(const Journal& journal) {
  const std::scoped_lock lock(barred_mutex);
  std::vector<FileStamp> files;
  for (const std::string& note : journal.notes_of(kBlameNote)) {
    Blame blame;
    if (note.size() != sizeof(blame)) continue;
    std::memcpy(&blame, note.data(), sizeof(blame));
    if (std::ranges::count(files, blame.file) == 0) files.push_back(blame.file);
    if (std::ranges::count(barred(), blame.file, &Blame::file) == 0) barred().push_back(blame);
  }
  return files.size();
}

void check_not_barred(const std::string& path, const FileStamp& stamp) {
  const std::scoped_lock lock(barred_mutex);
  const auto blame = std::ranges::find(barred(), stamp, &Blame::file);
  if (blame == barred().end()) return;
  throw Error(barred_refusal.emplace(fmt::format("{}: is damaged, and makes the HDF5 library {}",
                                                 path, blame->hangs ? "hang" : "crash")));
}

std::optional<std::string> take_barred_refusal() { return std::exchange(barred_refusal, {}); }

void note_reading(const FileStamp& stamp, std::size_t read_bytes) {
  if (!is_watched) return;
  watch.last_read = stamp;
  watch.most_read_bytes =
      std::max(watch.most_read_bytes, std::min<std::size_t>(read_bytes, stamp.size_bytes));
}

}  // namespace ringfold::hdf5
