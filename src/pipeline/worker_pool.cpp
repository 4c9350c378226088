#include "pipeline/worker_pool.hpp"

#include <chrono>
#include <utility>

#include "base/fail.hpp"

namespace ringfold {

WorkerPool::WorkerPool(const Engine& engine, Sink& sink, const std::vector<Seat>& seats)
    : workers_(seats.size()) {
  std::unique_lock lock(mutex_);
  try {
    for (const Seat& seat : seats)
      threads_.emplace_back([this, &engine, &sink, seat] { work(engine, sink, seat); });
  } catch (const std::system_error& error) {
    abandon();
    fail("cannot start {} threads: {}", workers_, error.what());
  }
  for_owner_.wait(lock, [&] { return ready_ == workers_ || failure_; });
}

WorkerPool::~WorkerPool() {
  const std::scoped_lock lock(mutex_);
  abandon();
}

void WorkerPool::abandon() {
  queue_.clear();
  closed_ = true;
  for_workers_.notify_all();
}

void WorkerPool::run(const std::function<std::optional<Batch>()>& next_batch,
                     const std::function<bool()>& keep_going) {
  for (;;) {
    std::optional<Batch> batch = next_batch();
    std::unique_lock lock(mutex_);
    if (batch) wait_until(lock, keep_going, [&] { return queue_.size() < workers_; });
    if (batch && !closed_) {
      queue_.push_back(std::move(*batch));
      for_workers_.notify_one();
      continue;
    }
    closed_ = true;
    for_workers_.notify_all();
    wait_until(lock, keep_going, [&] { return finished_ == workers_; });
    if (failure_) std::rethrow_exception(failure_);
    return;
  }
}

void WorkerPool::wait_until(std::unique_lock<std::mutex>& lock,
                            const std::function<bool()>& keep_going,
                            const std::function<bool()>& condition) {
  constexpr std::chrono::milliseconds kPatience{50};
  do {
    lock.unlock();
    const bool going = keep_going();
    lock.lock();
    if (!going) abandon();
  } while (!for_owner_.wait_for(lock, kPatience, condition));
}

std::optional<Batch> WorkerPool::take(bool wait) {
  std::unique_lock lock(mutex_);
  if (wait) for_workers_.wait(lock, [&] { return !queue_.empty() || closed_; });
  if (queue_.empty()) return std::nullopt;
  Batch batch = std::move(queue_.front());
  queue_.pop_front();
  for_owner_.notify_one();
  return batch;
}

void WorkerPool::serve(Worker& worker, StageClock& clock) {
  // The wait for the first batch is the set-up of the other workers.
  std::optional<Batch> batch = take(true);
  clock.skip();
  while (batch) {
    worker.integrate(std::move(*batch));
    batch = take(false);
    if (!batch) {
      // With nothing to start, what is under way should not wait for the next frames.
      worker.flush();
      batch = take(true);
    }
    clock.charge(Stage::listing);
  }
}

void WorkerPool::work(const Engine& engine, Sink& sink, const Seat& seat) {
  StageClock clock;
  // It outlives the report below, so that the job need not wait for its memory to be freed.
  std::unique_ptr<Worker> worker;
  std::exception_ptr failure;
  try {
    take_seat(seat);
    worker = engine.make_worker({sink, clock, seat.numa_node});
    {
      const std::scoped_lock lock(mutex_);
      ++ready_;
      for_owner_.notify_one();
    }
    serve(*worker, clock);
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (failure && !failure_) {
    failure_ = failure;
    abandon();
  }
  for (std::size_t stage = 0; stage < stage_seconds_.size(); ++stage)
    stage_seconds_.at(stage) += clock.seconds().at(stage);
  ++finished_;
  for_owner_.notify_one();
}

}  // namespace ringfold
