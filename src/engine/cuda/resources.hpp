// Owners for CUDA's memory, streams and events.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

#include "platform/fail.hpp"

namespace ringfold::cuda {

inline void check(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) fail("CUDA failed to {}: {}", action, cudaGetErrorString(status));
}

/// Selects a device, and then gives the thread back as it was: the caller's own CUDA code relies
/// on its current device. Only after `survey_devices`.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  void* outer_context_ = nullptr;
};

template <auto Release>
struct Releaser {
  template <class Pointer>
  void operator()(Pointer pointer) const {
    Release(pointer);
  }
};

using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Releaser<cudaEventDestroy>>;
template <class T>
using DeviceArray = std::unique_ptr<T, Releaser<cudaFree>>;
template <class T>
using PinnedArray = std::unique_ptr<T, Releaser<cudaFreeHost>>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return Stream(stream);
}

/// A thread that sleeps leaves its core to the other readers. One that spins goes on sooner.
enum class Waiting : std::uint8_t { sleeping, spinning };

inline Event make_event(Waiting waiting = Waiting::sleeping) {
  cudaEvent_t event = nullptr;
  const unsigned blocking = waiting == Waiting::sleeping ? cudaEventBlockingSync : 0;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | blocking), "create an event");
  return Event(event);
}

template <class T>
DeviceArray<T> allocate_on_device(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)), "allocate GPU memory (fewer --threads need less)");
  return DeviceArray<T>(static_cast<T*>(memory));
}

template <class T>
PinnedArray<T> allocate_pinned(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(T)), "pin host memory");
  return PinnedArray<T>(static_cast<T*>(memory));
}

/// Device memory whose size is only known once batches arrive.
class GrowingBuffer {
 public:
  /// Growing loses the content, and waits for the whole device. The new memory is zeroed on
  /// `stream`, because kernels read padding and frames that were never decoded.
  std::uint8_t* at_least(std::size_t bytes, cudaStream_t stream) {
    if (bytes > size_bytes_) {
      memory_.reset();
      size_bytes_ = 0;
      memory_ = allocate_on_device<std::uint8_t>(bytes);
      size_bytes_ = bytes;
      check(cudaMemsetAsync(memory_.get(), 0, bytes, stream), "clear GPU memory");
    }
    return memory_.get();
  }

  [[nodiscard]] std::uint8_t* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size_bytes() const { return size_bytes_; }

 private:
  DeviceArray<std::uint8_t> memory_;
  std::size_t size_bytes_ = 0;
};

}  // namespace ringfold::cuda
