// Workers that read and encode batches of frames, while their owner locates and writes others.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "codec/chunk_encoder.hpp"
#include "tools/compress/frame_source.hpp"

namespace ringfold {

struct EncodedBatch {
  /// The frames carry the faults that reading them showed.
  std::vector<SourceFrame> frames;
  /// Each frame without a fault has one.
  std::vector<Bytes> chunks{};
  double reading_seconds = 0;
  double encoding_seconds = 0;
};

class EncoderPool {
 public:
  /// Starts a thread for each encoder.
  explicit EncoderPool(std::vector<std::unique_ptr<ChunkEncoder>> encoders);
  EncoderPool(const EncoderPool&) = delete;
  EncoderPool& operator=(const EncoderPool&) = delete;
  /// Drops the batches that have not been started.
  ~EncoderPool() { close(); }

  /// A batch has at most as many frames as an encoder takes.
  std::future<EncodedBatch> submit(std::vector<SourceFrame> frames);

 private:
  using Order = std::packaged_task<EncodedBatch(ChunkEncoder&)>;

  void work(ChunkEncoder& encoder);
  void close();

  std::vector<std::unique_ptr<ChunkEncoder>> encoders_;
  std::mutex mutex_;
  std::condition_variable for_workers_;
  std::deque<Order> queue_;
  bool closed_ = false;
  /// The threads come last, so that they are joined before anything that they use is gone.
  std::vector<std::jthread> threads_;
};

}  // namespace ringfold
