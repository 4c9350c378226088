// What every engine offers the pipeline.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/pixel_sums.hpp"
#include "engine/reduction.hpp"
#include "engine/sums.hpp"
#include "input/frame.hpp"
#include "platform/stage_clock.hpp"

namespace ringfold {

/// One thread's share of an engine. It takes a batch from the files to the sink, and meets no other
/// worker on the way. A frame's sums do not depend on the other frames in its batch.
class Worker {
 public:
  virtual ~Worker() = default;

  /// Frames that turn out to be damaged reach the sink with a fault.
  /// The batch may still be under way when this returns.
  virtual void integrate(Batch batch) = 0;
  /// Returns once every batch has reached the sink.
  virtual void flush() {}
  /// Whether storage would stand idle while it computes.
  [[nodiscard]] virtual bool needs_read_ahead() const { return false; }
};

/// What a worker is made with. All of it outlives the worker.
struct WorkerContext {
  Sink& sink;
  StageClock& clock;
  /// The memory that the worker is pinned near, where the machine has a choice.
  std::optional<std::size_t> numa_node;
};

/// Queues a transfer to or from GPU memory on a stream of that GPU.
using GpuTransfer = std::function<void(void* memory, std::size_t bytes, void* stream)>;

/// The stack's sums where they lie on a GPU. Each call returns once its transfer has ended.
class GpuStackSums {
 public:
  virtual ~GpuStackSums() = default;

  /// Leaves them at 0.
  virtual void give(const GpuTransfer& send) = 0;
  /// Adds those that another GPU gives.
  virtual void add(const GpuTransfer& receive) = 0;
};

class Engine {
 public:
  virtual ~Engine() = default;

  /// The most frames that a batch may hold.
  [[nodiscard]] virtual std::size_t batch_frames() const = 0;
  /// How many of `available` threads it can use.
  [[nodiscard]] virtual std::size_t worker_count(std::size_t available) const { return available; }
  /// Called on the thread that will use the worker.
  [[nodiscard]] virtual std::unique_ptr<Worker> make_worker(const WorkerContext& context) const = 0;
  /// With Reduction::stack_stats: each pixel's sums over the frames that reached a sink without a
  /// fault since the last call. All workers must have been flushed.
  [[nodiscard]] virtual std::vector<PixelSums> take_stack_sums() = 0;
  /// Null for an engine on the host.
  [[nodiscard]] virtual GpuStackSums* gpu_stack_sums() { return nullptr; }
};

}  // namespace ringfold
