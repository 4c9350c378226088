#include "run/worker_pool.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "input/read_ahead.hpp"
#include "platform/fail.hpp"

namespace ringfold {

/// Takes a worker's sums to their batch's sink. Batches end in the order in which they began.
/// A frame with negative values of unknown meaning arrives there as pending, and is done again.
class WorkerPool::Courier final : public Sink {
 public:
  void expect(const Order& order) {
    // An engine uses up the frames that it is given.
    expected_.push_back({order.batch.settle_negatives ? order.batch : Batch{}, order.stretches});
  }

  void accept(const Batch& batch, const Sums& sums) override {
    Order order = std::move(expected_.front());
    expected_.pop_front();
    if (order.stretches.size() > 1) return deliver_apart(batch, sums, order.stretches);
    const auto has_negatives = [&](std::size_t i) {
      return batch.frames[i].fault() == nullptr && (sums.suspects[i] & kSuspectNegative) != 0;
    };
    Batch again{batch.type, {}};
    std::optional<Batch> rest;
    for (std::size_t i = 0; i < order.batch.frames.size(); ++i) {
      if (!has_negatives(i)) continue;
      again.frames.push_back(order.batch.settle_negatives(std::move(order.batch.frames[i])));
      again.limits = again.frames.back().limits;
      if (!rest) rest = batch;
      rest->frames[i].content = Fault{FrameStatus::pending, {}};
    }
    order.stretches.front().sink->accept(rest ? *rest : batch, sums);
    if (rest) repeats_.push_back({std::move(again), std::move(order.stretches)});
  }

  std::optional<Order> take_repeat() {
    if (repeats_.empty()) return std::nullopt;
    Order order = std::move(repeats_.front());
    repeats_.pop_front();
    return order;
  }

 private:
  static void deliver_apart(const Batch& batch, const Sums& sums,
                            const std::vector<Stretch>& stretches) {
    const std::size_t frame_sums = sums.reduction.sums_per_frame();
    std::size_t first = 0;
    for (const auto& [sink, count] : stretches) {
      const std::span frames = std::span(batch.frames).subspan(first, count);
      sink->accept({batch.type, {frames.begin(), frames.end()}, batch.limits},
                   {sums.reduction, sums.values.subspan(first * frame_sums, count * frame_sums),
                    sums.suspects.subspan(first, count)});
      first += count;
    }
  }

  std::deque<Order> expected_;
  std::deque<Order> repeats_;
};

WorkerPool::WorkerPool(const std::vector<Post>& posts)
    : workers_(posts.size()), batch_frames_(posts.front().engine->batch_frames()) {
  for (const Post& post : posts)
    batch_frames_ = std::min(batch_frames_, post.engine->batch_frames());
  std::unique_lock lock(mutex_);
  try {
    for (const Post& post : posts) threads_.emplace_back([this, post] { work(post); });
  } catch (const std::system_error& error) {
    closed_ = true;
    fail("cannot start {} threads: {}", workers_, error.what());
  }
  for_owner_.wait(lock, [&] { return at_rest(); });
  ++pauses_;
}

WorkerPool::~WorkerPool() {
  const std::scoped_lock lock(mutex_);
  queue_.clear();
  closed_ = true;
  for_workers_.notify_all();
}

bool WorkerPool::feed(Batch batch, Sink& sink, const KeepGoing& keep_going) {
  std::unique_lock lock(mutex_);
  if (join_last_order(batch, sink)) return true;
  if (!wait_until(lock, keep_going, [&] { return queue_.size() < workers_; })) return false;
  const Stretch all{&sink, batch.frames.size()};
  queue_.push_back({std::move(batch), {all}});
  for_workers_.notify_one();
  return true;
}

/// A batch of a few frames takes nearly as long as a full one, so small scans share one. Only plain
/// chunks of one file may join, which keeps memory and descriptors within the Batcher's bounds.
bool WorkerPool::join_last_order(Batch& batch, Sink& sink) {
  if (queue_.empty()) return false;
  Order& last = queue_.back();
  const auto is_plain = [&](const Frame& frame) {
    return std::holds_alternative<BitshuffleChunk>(frame.content) &&
           frame.files == batch.frames.front().files;
  };
  if (last.stretches.back().sink == &sink || last.batch.type != batch.type ||
      last.batch.limits != batch.limits || last.batch.settle_negatives || batch.settle_negatives ||
      last.batch.frames.size() + batch.frames.size() > batch_frames_ ||
      !std::ranges::all_of(batch.frames, is_plain))
    return false;
  last.stretches.push_back({&sink, batch.frames.size()});
  std::ranges::move(batch.frames, std::back_inserter(last.batch.frames));
  last.is_read_ahead = false;
  return true;
}

bool WorkerPool::drain(const KeepGoing& keep_going) {
  std::unique_lock lock(mutex_);
  const bool going = wait_until(lock, keep_going, [&] { return at_rest(); });
  ++pauses_;
  return going;
}

void WorkerPool::abandon() {
  std::unique_lock lock(mutex_);
  queue_.clear();
  for_owner_.wait(lock, [&] { return at_rest(); });
  ++pauses_;
}

StageSeconds WorkerPool::take_stage_seconds() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(stage_seconds_, {});
}

bool WorkerPool::wait_until(std::unique_lock<std::mutex>& lock, const KeepGoing& keep_going,
                            const std::function<bool()>& condition) {
  constexpr std::chrono::milliseconds kPatience{50};
  bool going = true;
  do {
    lock.unlock();
    going = going && keep_going();
    lock.lock();
    if (!going || failure_) queue_.clear();
  } while (!for_owner_.wait_for(lock, kPatience, condition));
  if (failure_) std::rethrow_exception(failure_);
  return going;
}

WorkerPool::Order WorkerPool::pop() {
  Order order = std::move(queue_.front());
  queue_.pop_front();
  for_owner_.notify_one();
  return order;
}

std::optional<WorkerPool::Order> WorkerPool::take_queued() {
  const std::scoped_lock lock(mutex_);
  return queue_.empty() ? std::nullopt : std::optional(pop());
}

std::vector<StoredBytes> WorkerPool::claim_chunks_to_read_ahead(const Order& own) {
  std::vector<StoredBytes> chunks;
  if (!own.is_read_ahead) list_chunks(own.batch, chunks);
  const std::scoped_lock lock(mutex_);
  const auto next = std::ranges::find(queue_, false, &Order::is_read_ahead);
  if (next != queue_.end()) {
    next->is_read_ahead = true;
    list_chunks(next->batch, chunks);
  }
  return chunks;
}

std::optional<WorkerPool::Order> WorkerPool::rest_and_take(StageClock& clock) {
  std::unique_lock lock(mutex_);
  for (std::size_t stage = 0; stage < stage_seconds_.size(); ++stage)
    stage_seconds_.at(stage) += clock.seconds().at(stage);
  clock = {};
  const std::size_t pauses = pauses_;
  ++resting_;
  for_owner_.notify_one();
  for_workers_.wait(lock, [&] { return !queue_.empty() || closed_; });
  if (closed_) return std::nullopt;
  --resting_;
  if (pauses != pauses_) clock.skip();
  return pop();
}

void WorkerPool::serve(Worker& worker, Courier& courier, StageClock& clock) {
  while (std::optional<Order> order = rest_and_take(clock)) {
    while (order) {
      clock.charge(Stage::listing);
      if (worker.needs_read_ahead()) {
        read_ahead(claim_chunks_to_read_ahead(*order));
        clock.charge(Stage::reading);
      }
      courier.expect(*order);
      worker.integrate(std::move(order->batch));
      order = courier.take_repeat();
      if (!order) order = take_queued();
      if (order) continue;
      // With nothing to start, what is under way should not wait for the next frames.
      worker.flush();
      order = courier.take_repeat();
    }
  }
}

void WorkerPool::work(const Post& post) {
  StageClock clock;
  Courier courier;
  try {
    take_seat(post.seat);
    serve(*post.engine->make_worker({courier, clock, post.seat.numa_node}), courier, clock);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    queue_.clear();
    ++resting_;
    for_owner_.notify_one();
  }
}

}  // namespace ringfold
