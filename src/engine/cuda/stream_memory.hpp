// Device memory that is taken and given back in the order of a stream, without waiting.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/cuda/resources.hpp"
#include "engine/gpu/array_device.hpp"

namespace ringfold::cuda {

inline cudaStream_t stream_of(gpu::StreamHandle handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how Python's protocols pass a stream.
  return reinterpret_cast<cudaStream_t>(handle);
}

inline void* allocate_on_stream(cudaMemPool_t pool, std::size_t bytes, cudaStream_t stream) {
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, pool, stream), "allocate GPU memory");
  return memory;
}

template <class T>
class StreamArray {
 public:
  /// Null if `count` is 0.
  StreamArray(cudaMemPool_t pool, std::size_t count, cudaStream_t stream)
      : memory_(count > 0 ? allocate_on_stream(pool, count * sizeof(T), stream) : nullptr),
        stream_(stream) {}
  StreamArray(const StreamArray&) = delete;
  StreamArray& operator=(const StreamArray&) = delete;
  ~StreamArray() {
    if (memory_ != nullptr) cudaFreeAsync(memory_, stream_);
  }

  [[nodiscard]] T* get() const { return static_cast<T*>(memory_); }

 private:
  void* memory_;
  cudaStream_t stream_;
};

}  // namespace ringfold::cuda
