#include "hdf5/turns.hpp"

#include <hdf5.h>
#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace ringfold::hdf5 {
namespace {

#ifdef H5_HAVE_THREADSAFE
constexpr bool kTakesThreads = true;
#else
constexpr bool kTakesThreads = false;
#endif

struct Gate {
  [[nodiscard]] bool is_open() const {
    return !is_forking && (kTakesThreads || threads_inside == 0);
  }

  std::mutex mutex;
  std::condition_variable changed;
  int threads_inside = 0;
  std::atomic<bool> is_forking = false;
  std::vector<std::shared_ptr<void>> discarded;
};

/// Threads may still use it while the process ends, so it is never destroyed.
Gate* gate() {
  static Gate* own = [] {
    // The threads that were waiting at the old gate do not exist in a child.
    ::pthread_atfork(nullptr, nullptr, [] { own = new Gate; });
    return new Gate;
  }();
  return own;
}

thread_local int turns_of_thread = 0;

void enter_gate() {
  Gate& own = *gate();
  std::unique_lock lock(own.mutex);
  own.changed.wait(lock, [&] { return own.is_open(); });
  ++own.threads_inside;
}

void leave_gate() {
  const std::scoped_lock lock(gate()->mutex);
  --gate()->threads_inside;
  gate()->changed.notify_all();
}

/// Does nothing if that would mean a wait.
void destroy_discarded() {
  Gate& own = *gate();
  std::unique_lock lock(own.mutex);
  if (own.discarded.empty() || !own.is_open()) return;
  std::vector<std::shared_ptr<void>> discarded = std::exchange(own.discarded, {});
  ++own.threads_inside;
  lock.unlock();
  ++turns_of_thread;
  discarded.clear();
  --turns_of_thread;
  leave_gate();
}

}  // namespace

bool takes_threads() { return kTakesThreads; }

Turn::Turn() {
  if (turns_of_thread++ == 0) enter_gate();
}

Turn::~Turn() {
  if (--turns_of_thread > 0) return;
  leave_gate();
  destroy_discarded();
}

void discard(std::shared_ptr<void> user) {
  {
    const std::scoped_lock lock(gate()->mutex);
    gate()->discarded.push_back(std::move(user));
  }
  destroy_discarded();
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

void end_fork() {
  {
    const std::scoped_lock lock(gate()->mutex);
    gate()->is_forking = false;
    gate()->changed.notify_all();
  }
  destroy_discarded();
}

}  // namespace ringfold::hdf5
