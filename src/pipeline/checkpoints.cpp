#include "pipeline/checkpoints.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace ringfold {

Checkpoints::Checkpoints(RowWriter& writer) : writer_(writer) {
  thread_ = std::async(std::launch::async, [&writer, stop = stop_.get_token()] {
    constexpr std::chrono::seconds kInterval{1};
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    while (!sleeper.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); }))
      writer.checkpoint();
  });
}

void Checkpoints::check() {
  if (thread_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) thread_.get();
}

void Checkpoints::finish() {
  stop_.request_stop();
  thread_.get();
  writer_.checkpoint();
}

}  // namespace ringfold
