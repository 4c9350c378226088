// Chooses the engine. A device that was named is used or refused; only `auto` decides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/cpu/kernels.hpp"
#include "engine/engine.hpp"
#include "engine/gpu/backend.hpp"
#include "job/device_request.hpp"
#include "run/worker_pool.hpp"

namespace ringfold {

/// Returns a name such as "cuda:0 (NVIDIA H200)". Refuses a GPU that this machine lacks.
std::string describe_gpu(int number);

/// Returns the names of those that this processor runs, the best first.
std::vector<std::string> instruction_sets();

/// Holds all that decides the bits of a result. Devices that agree in it can share a job.
struct Rounding {
  DeviceRequest::Kind kind = DeviceRequest::Kind::cpu;
  /// This is the instruction set or the OpenCL device. All of CUDA's GPUs round alike.
  std::string model;

  [[nodiscard]] std::string in_words() const;
  /// Returns the form in which a fingerprint stores it.
  [[nodiscard]] std::string flags() const;
};

class Device {
 public:
  /// A GPU takes a while to open, so this suits another thread.
  explicit Device(const DeviceRequest& request);

  /// Returns "cpu (AVX2)", "cuda:0 (NVIDIA H200)" or "opencl:0.0 (NVIDIA H200)".
  [[nodiscard]] const std::string& description() const { return description_; }
  [[nodiscard]] const Rounding& rounding() const { return rounding_; }
  /// Says why `auto` passed over a GPU that is there.
  [[nodiscard]] const std::optional<std::string>& warning() const { return warning_; }
  /// Returns the numbers of CUDA's GPUs, and none for the CPU or OpenCL.
  [[nodiscard]] const std::vector<int>& gpus() const { return gpus_; }
  /// Returns an address for each GPU, which is empty where it is not known.
  [[nodiscard]] const std::vector<std::string>& pci_addresses() const { return pci_addresses_; }

  /// Opens a backend for each GPU, with nothing loaded.
  [[nodiscard]] std::vector<std::unique_ptr<gpu::Backend>> open_backends() const;
  /// Makes one engine for the CPU, or one for each GPU.
  [[nodiscard]] std::vector<std::unique_ptr<Engine>> make_engines(const Reduction& reduction,
                                                                  std::size_t threads) const;
  /// Deals up to `threads` workers out to those engines, but at least one to each.
  [[nodiscard]] std::vector<Post> post_workers(const std::vector<std::unique_ptr<Engine>>& engines,
                                               const Topology& topology, std::size_t threads) const;

 private:
  void open_cuda(const DeviceRequest& request);
  void open_opencl(const DeviceRequest& request);
  void open_any_gpu(const DeviceRequest& request);

  std::string description_;
  Rounding rounding_;
  std::optional<std::string> warning_;
  const cpu::Kernels* kernels_;
  std::vector<int> gpus_;
  std::vector<std::string> pci_addresses_;
  std::optional<opencl::DeviceInfo> opencl_;
};

}  // namespace ringfold
