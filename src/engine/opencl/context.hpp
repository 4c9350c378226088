// One device: its limits, its memory and the programs built for it.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include "engine/opencl/api.hpp"
#include "engine/opencl/survey.hpp"
#include "platform/buffer.hpp"

namespace ringfold::opencl {

struct Limits {
  std::size_t memory_bytes;
  std::size_t buffer_bytes;
  std::size_t local_bytes;
  /// In the first dimension of a work-group.
  std::size_t group_items;
  bool divides_exactly;
};

/// For any number of threads.
class Context {
 public:
  /// Contexts last as long as the process, since drivers do not survive being called at its exit.
  static Context& of(DeviceNumber number);

  [[nodiscard]] cl_context handle() const { return context_.get(); }
  [[nodiscard]] cl_device_id device() const { return device_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// Built once, or taken from the cache on disk.
  cl_program program(const std::string& source, const std::string& options);

  /// Null for 0 bytes. Its content is undefined.
  [[nodiscard]] Memory allocate(std::size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;
  /// For the kernels to read. Null for 0 bytes.
  [[nodiscard]] Memory copy_of(ByteView bytes) const;

 private:
  explicit Context(DeviceNumber number);

  [[nodiscard]] Memory make_buffer(cl_mem_flags flags, std::size_t bytes, void* content) const;
  /// Null if the driver refuses it.
  [[nodiscard]] Program load(const std::string& binary, const std::string& options) const;
  [[nodiscard]] Program compile(const std::string& source, const std::string& options) const;

  cl_device_id device_ = nullptr;
  Owner<cl_context, &Api::clReleaseContext> context_;
  Limits limits_{};
  /// Changes with any update of the driver.
  std::string identity_;
  std::mutex mutex_;
  std::map<std::string, Program> programs_;
};

}  // namespace ringfold::opencl
