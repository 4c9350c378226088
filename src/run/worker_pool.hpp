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

/// Says which engine's work a worker does, and where.
struct Post {
  const Engine* engine;
  Seat seat;
};

/// It belongs to one thread, which runs `keep_going` many times a second while it waits. Once that
/// says no, the batches that no worker has begun are dropped. A worker's exception is thrown by the
/// next call.
class WorkerPool {
 public:
  using KeepGoing = std::function<bool()>;

  /// Returns once every worker is ready.
  explicit WorkerPool(const std::vector<Post>& posts);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  [[nodiscard]] std::size_t workers() const { return workers_; }
  /// Returns the most frames that every engine takes in one batch.
  [[nodiscard]] std::size_t batch_frames() const { return batch_frames_; }

  /// Waits for room in the queue. `sink` must last until the batch has reached it, or until `drain`
  /// or `abandon` has returned. Returns false if `keep_going` said no.
  bool feed(Batch batch, Sink& sink, const KeepGoing& keep_going);
  /// Returns once every batch that was not dropped has reached its sink.
  bool drain(const KeepGoing& keep_going);
  /// Drops what is queued and waits for the rest, whatever has failed.
  void abandon();

  /// Returns the workers' times since the last call. Call it after `drain`.
  [[nodiscard]] StageSeconds take_stage_seconds();

 private:
  /// So many of a batch's frames, after those of the earlier stretches, go to this sink.
  struct Stretch {
    Sink* sink;
    std::size_t frames;
  };
  struct Order {
    Batch batch;
    std::vector<Stretch> stretches;
    bool is_read_ahead = false;
  };
  class Courier;

  void work(const Post& post);
  void serve(Worker& worker, Courier& courier, StageClock& clock);
  std::optional<Order> take_queued();
  /// Lists the unclaimed chunks of a worker's own order and of the next one in the queue.
  std::vector<StoredBytes> claim_chunks_to_read_ahead(const Order& own);
  /// Hands in the clock's times, and waits. Returns nothing once the pool closes.
  std::optional<Order> rest_and_take(StageClock& clock);
  bool wait_until(std::unique_lock<std::mutex>& lock, const KeepGoing& keep_going,
                  const std::function<bool()>& condition);
  // The mutex must be held for these.
  bool join_last_order(Batch& batch, Sink& sink);
  Order pop();
  [[nodiscard]] bool at_rest() const { return queue_.empty() && resting_ == workers_; }

  std::size_t workers_;
  std::size_t batch_frames_;
  std::mutex mutex_;
  std::condition_variable for_workers_;
  std::condition_variable for_owner_;
  std::deque<Order> queue_;
  bool closed_ = false;
  /// So many workers have failed, or wait for a batch with nothing under way.
  std::size_t resting_ = 0;
  /// The owner has seen them all rest so often. A wait across that is not booked as listing.
  std::size_t pauses_ = 0;
  std::exception_ptr failure_;
  StageSeconds stage_seconds_{};
  /// The threads come last, so that they are joined before the rest is destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace ringfold
