// The one scheduler, for every engine: placed workers that take batches from a bounded queue.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "engine/engine.hpp"
#include "machine/placement.hpp"

namespace ringfold {

class WorkerPool {
 public:
  /// At most one in the queue, and two in the worker's hands.
  static constexpr std::size_t kBatchesPerWorker = 3;

  /// Returns once every worker is ready. Destruction abandons what is still queued.
  WorkerPool(const Engine& engine, Sink& sink, const std::vector<Seat>& seats);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Hands out batches until `next_batch` has no more or `keep_going` says no, and returns once all
  /// that were begun have reached the sink. Both run on this thread, `keep_going` many times a
  /// second. A worker's exception is thrown here. Once only.
  void run(const std::function<std::optional<Batch>()>& next_batch,
           const std::function<bool()>& keep_going);

  /// Summed over the workers, after `run`.
  [[nodiscard]] const StageSeconds& stage_seconds() const { return stage_seconds_; }

 private:
  void work(const Engine& engine, Sink& sink, const Seat& seat);
  void serve(Worker& worker, StageClock& clock);
  /// Empty at the end or, unless `wait`, if none is queued.
  std::optional<Batch> take(bool wait);
  /// Waits for `condition`, and abandons the queue as soon as `keep_going` says no.
  void wait_until(std::unique_lock<std::mutex>& lock, const std::function<bool()>& keep_going,
                  const std::function<bool()>& condition);
  /// With the mutex held.
  void abandon();

  std::size_t workers_;
  std::mutex mutex_;
  std::condition_variable for_workers_;
  std::condition_variable for_owner_;
  std::deque<Batch> queue_;
  bool closed_ = false;
  std::size_t ready_ = 0;
  std::size_t finished_ = 0;
  std::exception_ptr failure_;
  StageSeconds stage_seconds_{};
  /// Last, so that they are joined before the rest goes.
  std::vector<std::jthread> threads_;
};

}  // namespace ringfold
