// Large arrays that are not zeroed first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace ringfold {

inline constexpr std::size_t kCacheLineBytes = 64;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// The memory is aligned to a cache line.
void* allocate_buffer(std::size_t bytes);
void release_buffer(void* start, std::size_t bytes);

/// Keeps large buffers for work that asks for the same sizes again and again. A new one costs a
/// page fault and the zeroing of each page.
class SpareBuffers {
 public:
  /// While this lives, the thread's buffers come from `spares` and go back there.
  class Use {
   public:
    explicit Use(SpareBuffers* spares);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();
  };

  SpareBuffers();
  SpareBuffers(const SpareBuffers&) = delete;
  SpareBuffers& operator=(const SpareBuffers&) = delete;
  ~SpareBuffers();

  /// Returns null if none has this size.
  void* take(std::size_t bytes);
  void keep(void* start, std::size_t bytes);

 private:
  void free_oldest();

  std::vector<std::pair<void*, std::size_t>> blocks_;
  std::size_t bytes_ = 0;
};

/// Aligns to a cache line, and leaves new elements unwritten so that the thread that fills a page
/// is the first to touch it.
template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_buffer(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) { release_buffer(data, count * sizeof(T)); }

  template <class U, class... Args>
  void construct(U* place, Args&&... args) {
    if constexpr (sizeof...(Args) == 0) {
      ::new (static_cast<void*>(place)) U;
    } else {
      ::new (static_cast<void*>(place)) U(std::forward<Args>(args)...);
    }
  }

  bool operator==(const BufferAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

using Bytes = Buffer<std::uint8_t>;
using ByteSpan = std::span<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

template <class T>
ByteView view_bytes(const T* data, std::size_t count) {
  return {reinterpret_cast<const std::uint8_t*>(data), count * sizeof(T)};
}

template <class Container>
ByteView view_bytes(const Container& container) {
  return view_bytes(container.data(), container.size());
}

}  // namespace ringfold
