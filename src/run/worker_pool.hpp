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
#include "platform/machine/placement.hpp"

namespace ringfold {

/// Whose work a worker does, and where.
struct Post {
  const Engine* engine;
  Seat seat;
};

/// For one thread, which runs `keep_going` many times a second while it waits. Once that says no,
/// the batches that no worker has begun are dropped. A worker's exception is thrown by the next
/// call.
class WorkerPool {
 public:
  using KeepGoing = std::function<bool()>;

  /// At most one in the queue, and two in the worker's hands.
  static constexpr std::size_t kBatchesPerWorker = 3;

  /// Returns once every worker is ready.
  explicit WorkerPool(const std::vector<Post>& posts);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  [[nodiscard]] std::size_t workers() const { return workers_; }

  /// Waits for room in the queue. `sink` must last until the batch has reached it, or until `drain`
  /// or `abandon` has returned. False if `keep_going` said no.
  bool feed(Batch batch, Sink& sink, const KeepGoing& keep_going);
  /// Returns once every batch that was not dropped has reached its sink.
  bool drain(const KeepGoing& keep_going);
  /// Drops what is queued and waits for the rest, whatever has failed.
  void abandon();

  /// Summed over the workers since the last call. After `drain`.
  [[nodiscard]] StageSeconds take_stage_seconds();

 private:
  struct Order {
    Batch batch;
    Sink* sink;
    bool is_read_ahead = false;
  };
  class Courier;

  void work(const Post& post);
  void serve(Worker& worker, Courier& courier, StageClock& clock);
  std::optional<Order> take_queued();
  /// Those of a worker's own order and of the next in the queue, unless they have been claimed.
  std::vector<StoredBytes> claim_chunks_to_read_ahead(const Order& own);
  /// Hands in the clock's times, and waits. Empty at the end.
  std::optional<Order> rest_and_take(StageClock& clock);
  bool wait_until(std::unique_lock<std::mutex>& lock, const KeepGoing& keep_going,
                  const std::function<bool()>& condition);
  // With the mutex held:
  Order pop();
  [[nodiscard]] bool at_rest() const { return queue_.empty() && resting_ == workers_; }

  std::size_t workers_;
  std::mutex mutex_;
  std::condition_variable for_workers_;
  std::condition_variable for_owner_;
  std::deque<Order> queue_;
  bool closed_ = false;
  /// Those that wait for a batch with nothing under way, and those that have failed.
  std::size_t resting_ = 0;
  /// How often the owner has seen them all rest. A wait across that is not for the listing.
  std::size_t pauses_ = 0;
  std::exception_ptr failure_;
  StageSeconds stage_seconds_{};
  /// Last, so that they are joined before the rest goes.
  std::vector<std::jthread> threads_;
};

}  // namespace ringfold
