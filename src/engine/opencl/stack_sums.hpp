// Each pixel's sums over a stack. The device adds counts, in integers. Other types need float64,
// which it may lack, and are added on the host, which has decoded them anyway.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/cpu/stack_sums.hpp"
#include "engine/opencl/device_pattern.hpp"

namespace ringfold::opencl {

/// For any number of threads.
class StackSums {
 public:
  /// `reduction` outlives it.
  StackSums(const Context& context, const Programs& programs, const Reduction& reduction);

  [[nodiscard]] std::size_t size_bytes() const;

  // Every frame is offered to both, and one of them takes it.
  void add_on_host(PixelType type, const ValueLimits& limits, ByteView pixels);
  void enqueue(PixelType type, const DeviceBatch& batch, std::uint64_t sent_frames,
               Commands& commands);

  /// Once all batches have been collected. Leaves them at 0.
  [[nodiscard]] std::vector<PixelSums> take();

 private:
  void clear();

  const Reduction& reduction_;
  std::size_t pixels_;
  cl_program program_;
  Memory sums_;
  Commands transfers_;
  std::mutex mutex_;
  /// The queues take turns: each waits for the kernel of the one before.
  Event last_turn_;
  std::optional<cpu::StackSums> on_host_;
};

}  // namespace ringfold::opencl
