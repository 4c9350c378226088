// Large arrays that are not zeroed first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace ringfold {

/// Asks for huge pages for the whole ones within, which spares large arrays most TLB misses.
void prefer_huge_pages(void* start, std::size_t bytes);

/// Aligns to a cache line, and leaves new elements unwritten so that the thread that fills a page
/// is the first to touch it.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* data = ::operator new(count * sizeof(T), kAlignment);
    prefer_huge_pages(data, count * sizeof(T));
    return static_cast<T*>(data);
  }
  void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, kAlignment); }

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
