// The threads that write large frames, so that the one that receives never waits for storage.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace ringfold {

class WriterPool {
 public:
  WriterPool();
  WriterPool(const WriterPool&) = delete;
  WriterPool& operator=(const WriterPool&) = delete;
  /// Waits for all the work.
  ~WriterPool();

  /// `write` must not throw. A small one is run at once, which is quicker than handing it over.
  void run(std::size_t size_bytes, std::function<void()> write);
  [[nodiscard]] bool is_full() const;

 private:
  struct Task {
    std::size_t size_bytes;
    std::function<void()> write;
  };

  void work();

  std::atomic<std::size_t> waiting_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool is_closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace ringfold
