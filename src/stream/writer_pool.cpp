#include "stream/writer_pool.hpp"

#include <utility>

namespace ringfold {
namespace {

/// A thread fills small pages of a RAM disk at 1 GB/s, and a connection delivers four times that.
constexpr std::size_t kWriterThreads = 8;
constexpr std::size_t kLeastHandedBytes = std::size_t{32} << 10;
constexpr std::size_t kMostWaitingBytes = std::size_t{256} << 20;

}  // namespace

WriterPool::WriterPool() {
  for (std::size_t i = 0; i < kWriterThreads; ++i) threads_.emplace_back([this] { work(); });
}

WriterPool::~WriterPool() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

bool WriterPool::is_full() const { return waiting_bytes_ > kMostWaitingBytes; }

void WriterPool::run(std::size_t size_bytes, std::function<void()> write) {
  if (size_bytes < kLeastHandedBytes) return write();
  waiting_bytes_ += size_bytes;
  const std::scoped_lock lock(mutex_);
  tasks_.push_back({size_bytes, std::move(write)});
  changed_.notify_one();
}

void WriterPool::work() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task.write();
    waiting_bytes_ -= task.size_bytes;
  }
}

}  // namespace ringfold
