#include "hdf5/turns.hpp"

#include <hdf5.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace ringfold::hdf5 {
namespace {

#ifdef H5_HAVE_THREADSAFE
constexpr bool kTakesThreads = true;
#else
constexpr bool kTakesThreads = false;
#endif

struct Gate {
  std::mutex mutex;
  std::condition_variable changed;
  int threads_inside = 0;
  std::atomic<bool> is_forking = false;
};

/// Threads may still use it while the process ends, so it is never destroyed.
Gate*& gate() {
  static Gate* own = new Gate;
  return own;
}

thread_local int turns_of_thread = 0;

void enter_gate() {
  Gate& own = *gate();
  std::unique_lock lock(own.mutex);
  own.changed.wait(lock,
                   [&] { return !own.is_forking && (kTakesThreads || own.threads_inside == 0); });
  ++own.threads_inside;
}

void leave_gate() {
  const std::scoped_lock lock(gate()->mutex);
  --gate()->threads_inside;
  gate()->changed.notify_all();
}

}  // namespace

bool takes_threads() { return kTakesThreads; }

Turn::Turn() {
  if (turns_of_thread++ == 0) enter_gate();
}

Turn::~Turn() {
  if (--turns_of_thread == 0) leave_gate();
}

OutsideLibrary::OutsideLibrary() : turns_(std::exchange(turns_of_thread, 0)) {
  if (turns_ > 0) leave_gate();
}

OutsideLibrary::~OutsideLibrary() {
  if (turns_ > 0) enter_gate();
  turns_of_thread = turns_;
}

void let_forks_pass() {
  if (gate()->is_forking) const OutsideLibrary outside;
}

void begin_fork() {
  Gate& own = *gate();
  std::unique_lock lock(own.mutex);
  own.changed.wait(lock, [&] { return !own.is_forking; });
  own.is_forking = true;
  own.changed.wait(lock, [&] { return own.threads_inside == 0; });
}

void end_fork(bool is_child) {
  // The threads that were waiting at the old gate do not exist in a child.
  if (is_child) gate() = new Gate;
  const std::scoped_lock lock(gate()->mutex);
  gate()->is_forking = false;
  gate()->changed.notify_all();
}

}  // namespace ringfold::hdf5
