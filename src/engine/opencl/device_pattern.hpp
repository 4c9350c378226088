// One of a job's patterns on the device: its plan, and the kernels that apply it.
#pragma once

#include <cstddef>
#include <memory>

#include "engine/gpu/pattern_layout.hpp"
#include "engine/opencl/commands.hpp"
#include "engine/opencl/frame_format.hpp"
#include "engine/opencl/programs.hpp"

namespace ringfold::opencl {

/// A decoded batch, and the buffers that the kernels write for it.
struct DeviceBatch {
  FrameFormat format;
  cl_mem frames;
  cl_mem flags;
  cl_mem scratch;
  /// As Sums::values.
  cl_mem sums;
};

/// For any number of threads.
class DevicePattern {
 public:
  virtual ~DevicePattern() = default;

  /// What its plan takes on the device.
  [[nodiscard]] virtual std::size_t size_bytes() const = 0;
  /// For a batch of up to this many frames.
  [[nodiscard]] virtual std::size_t scratch_floats(std::size_t frames) const = 0;
  virtual void enqueue(const DeviceBatch& batch, Commands& commands) const = 0;
};

/// For the pattern of that number.
std::unique_ptr<DevicePattern> send_pattern(const Context& context, const Programs& programs,
                                            const Reduction& reduction, std::size_t number,
                                            const gpu::PatternLayout& layout);

}  // namespace ringfold::opencl
