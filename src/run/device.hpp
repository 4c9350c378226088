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
#include "engine/opencl/survey.hpp"
#include "run/worker_pool.hpp"

namespace ringfold {

struct DeviceRequest {
  enum class Kind : std::uint8_t { automatic, cpu, cuda, opencl };

  Kind kind = Kind::automatic;
  /// One may be named twice.
  std::vector<int> cuda_devices{0};
  std::string simd;
  /// Empty for the best that there is.
  std::optional<opencl::DeviceNumber> opencl_device = std::nullopt;
  /// Processes that share a machine take equally good OpenCL devices in turn.
  std::size_t opencl_turn = 0;
};

DeviceRequest parse_device_request(const std::string& device, const std::string& simd);

/// The GPU's name, as in "cuda:0 (NVIDIA H200)". Refuses one that this machine lacks.
std::string describe_gpu(int number);

/// What is left of a Device's description without all that does not change the bits.
std::string kind_of_device(const std::string& description);

/// The names of those that this processor runs, the best first.
std::vector<std::string> instruction_sets();

class Device {
 public:
  /// A GPU takes a while to open, so this suits another thread.
  explicit Device(const DeviceRequest& request);

  /// "cpu (AVX2)", "cuda:0 (NVIDIA H200)" or "opencl:0.0 (NVIDIA H200)".
  [[nodiscard]] const std::string& description() const { return description_; }
  /// The flags that give the same bits again.
  [[nodiscard]] const std::string& flags() const { return flags_; }
  /// Why `auto` passed over a GPU that is there.
  [[nodiscard]] const std::optional<std::string>& warning() const { return warning_; }

  /// CUDA's. Empty for the CPU and for OpenCL.
  [[nodiscard]] const std::vector<int>& gpus() const { return gpus_; }

  /// One for each GPU, and empty where it is not known.
  [[nodiscard]] const std::vector<std::string>& pci_addresses() const { return pci_addresses_; }

  /// One for each GPU, with nothing loaded.
  [[nodiscard]] std::vector<std::unique_ptr<gpu::Backend>> open_backends() const;

  /// One for the CPU, or one for each GPU.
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
  std::string flags_;
  std::optional<std::string> warning_;
  const cpu::Kernels* kernels_;
  std::vector<int> gpus_;
  std::vector<std::string> pci_addresses_;
  std::optional<opencl::DeviceInfo> opencl_;
};

}  // namespace ringfold
