#include "tools/compress/encoder_pool.hpp"

#include <utility>

#include "platform/fail.hpp"
#include "platform/stopwatch.hpp"

namespace ringfold {
namespace {

EncodedBatch encode_batch(std::vector<SourceFrame> frames, ChunkEncoder& encoder) {
  Stopwatch watch;
  EncodedBatch batch{std::move(frames)};
  std::size_t loaded = 0;
  for (auto& [frame, gaps] : batch.frames) {
    const ByteSpan pixels = encoder.pixels(loaded);
    if (!load_pixels(frame, pixels)) continue;
    if (gaps) gaps->mark(pixels);
    ++loaded;
  }
  batch.reading_seconds = watch.lap();
  batch.chunks = encoder.encode(loaded);
  batch.encoding_seconds = watch.lap();
  return batch;
}

}  // namespace

EncoderPool::EncoderPool(std::vector<std::unique_ptr<ChunkEncoder>> encoders)
    : encoders_(std::move(encoders)) {
  threads_.reserve(encoders_.size());
  try {
    for (const auto& encoder : encoders_)
      threads_.emplace_back([this, &encoder] { work(*encoder); });
  } catch (const std::exception& error) {
    close();
    fail("cannot start {} threads: {}", encoders_.size(), error.what());
  }
}

void EncoderPool::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for_workers_.notify_all();
}

std::future<EncodedBatch> EncoderPool::submit(std::vector<SourceFrame> frames) {
  Order order([own = std::move(frames)](ChunkEncoder& encoder) mutable {
    return encode_batch(std::move(own), encoder);
  });
  std::future<EncodedBatch> result = order.get_future();
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(order));
  for_workers_.notify_one();
  return result;
}

void EncoderPool::work(ChunkEncoder& encoder) {
  for (;;) {
    std::unique_lock lock(mutex_);
    for_workers_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (closed_) return;
    Order order = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    order(encoder);
  }
}

}  // namespace ringfold
