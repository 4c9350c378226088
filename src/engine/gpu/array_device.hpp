// A GPU as the owner of arrays sees it: work is ordered on the caller's streams, and nothing here
// waits for the whole device unless it says so.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "engine/array_engine.hpp"
#include "input/frame.hpp"

namespace ringfold::gpu {

/// As DLPack and the CUDA array interface pass it: 1 is the default stream.
using StreamHandle = std::uintptr_t;

/// Making one and destroying it may wait for the device.
class ResidentEngine : public ArrayEngine {
 public:
  /// For the GPU's own memory. It returns at once.
  virtual void enqueue(const ArrayTask& task, StreamHandle stream) const = 0;
  /// The same, but it waits for the stream and returns the frames' kSuspect bits.
  [[nodiscard]] virtual std::uint32_t run(const ArrayTask& task, StreamHandle stream) const = 0;
};

/// For one thread at a time. Its buffers wait for the device when they have to grow.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Returns once the frames lie at `target`, one after the other. Damaged ones get their fault.
  virtual void decode(Batch& batch, std::uint8_t* target) = 0;
};

class ArrayDevice {
 public:
  virtual ~ArrayDevice() = default;

  /// The memory may be used by what `stream` does next or, without one, by any stream.
  [[nodiscard]] virtual void* allocate(std::size_t bytes, std::optional<StreamHandle> stream) = 0;
  /// Frees it after all that its users have been given so far. If they are not known, that takes a
  /// wait for the device.
  virtual void release(void* memory, std::optional<std::span<const StreamHandle>> users) = 0;

  /// What `later` does from now on comes after what `earlier` has been given so far.
  virtual void order(StreamHandle earlier, StreamHandle later) = 0;
  virtual void wait_for(StreamHandle stream) = 0;
  /// Returns once the bytes have arrived.
  virtual void fetch(const void* memory, ByteSpan bytes, std::optional<StreamHandle> stream) = 0;

  /// `reduction` has one pattern.
  [[nodiscard]] virtual std::unique_ptr<ResidentEngine> make_engine(Reduction reduction,
                                                                    Scaling scaling,
                                                                    std::size_t threads) = 0;
  [[nodiscard]] virtual std::unique_ptr<Decoder> make_decoder(std::size_t frame_pixels,
                                                              std::size_t batch_frames) = 0;
};

}  // namespace ringfold::gpu
