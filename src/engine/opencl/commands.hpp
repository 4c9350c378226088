// An in-order command queue with its own kernel objects, for one thread at a time.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "engine/opencl/context.hpp"

namespace ringfold::opencl {

struct Kernel {
  Owner<cl_kernel, &Api::clReleaseKernel> handle;
  /// The size that it requires of its work-groups, or else a good one.
  std::size_t group_items = 0;
};

/// The first dimension is rounded up to whole work-groups.
struct Grid {
  std::size_t items;
  std::size_t layers = 1;
};

/// Nothing here waits but `finish`. Host memory must last until its command has ended.
class Commands {
 public:
  explicit Commands(const Context& context);
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;
  ~Commands() { finish(); }

  [[nodiscard]] cl_command_queue handle() const { return queue_.get(); }

  /// `name` is a literal.
  const Kernel& kernel(cl_program program, const char* name);

  /// Buffers are given as cl_mem, and all else with the size that the kernel declares.
  template <class... Arguments>
  Event run(const Kernel& kernel, Grid grid, const Arguments&... arguments) {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...));
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
    (set_argument(kernel, index++, sizeof(Arguments), static_cast<const void*>(&arguments)), ...);
    return start(kernel, grid);
  }

  Event write(cl_mem target, std::size_t offset, ByteView bytes);
  Event read(cl_mem source, ByteSpan bytes);
  void copy(cl_mem source, std::size_t source_offset, cl_mem target, std::size_t target_offset,
            std::size_t bytes);
  /// A multiple of 4 bytes.
  void clear(cl_mem target, std::size_t bytes);
  /// Later commands wait for an event of another queue, which must have been submitted.
  void follow(const Event& event);

  /// Drivers may hold commands back until this is called.
  void submit();
  /// Ignores failures, for destructors.
  void finish() noexcept;

 private:
  static void set_argument(const Kernel& kernel, cl_uint index, std::size_t bytes,
                           const void* value);
  Event start(const Kernel& kernel, Grid grid);

  const Context& context_;
  Owner<cl_command_queue, &Api::clReleaseCommandQueue> queue_;
  std::map<std::pair<cl_program, std::string_view>, Kernel> kernels_;
};

/// For a command that has been submitted. The thread sleeps meanwhile, or for `napping` at most.
void wait_for(const Event& event, std::string_view action,
              std::optional<std::chrono::microseconds> napping = std::nullopt);

}  // namespace ringfold::opencl
