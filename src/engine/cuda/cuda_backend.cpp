#include "engine/cuda/cuda_backend.hpp"

#include "engine/cuda/cuda_queue.hpp"
#include "engine/cuda/resources.hpp"

namespace ringfold::cuda {
namespace {

class CudaBackend final : public gpu::Backend {
 public:
  explicit CudaBackend(int device) : device_(device) {
    select_device();
    check(cudaFree(nullptr), "create a context");
    check(probe_kernels(), "load the kernels");
  }

  void load(const Reduction& reduction, const gpu::TileLayout& layout) override {
    select_device();
    const Plan& plan = *reduction.plan;
    const auto narrow = [](std::size_t count) { return static_cast<std::uint32_t>(count); };
    invalid_ = reduction.invalid_pixels;
    plan_ = {.rows = narrow(plan.shape.rows),
             .columns = narrow(plan.shape.columns),
             .tiles_across = narrow(layout.tiles.columns),
             .tiles = narrow(layout.tiles.pixels()),
             .bins = narrow(plan.bins),
             .slot_count = layout.first_slot.back(),
             .normalization = upload(plan.normalization),
             .dark = plan.dark.empty() ? nullptr : upload(plan.dark),
             .first_bundle = upload(layout.first_bundle),
             .bundles = upload(layout.bundles),
             .slots = upload(layout.slots),
             .pixels = upload(layout.pixels),
             .weights = upload(layout.weights),
             .first_slot = upload(layout.first_slot)};
    // A copy from pageable memory can return early, and the workers' streams do not wait for it.
    check(cudaStreamSynchronize(nullptr), "send the plan");
  }

  [[nodiscard]] std::size_t free_memory_bytes() const override {
    select_device();
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes), "measure the free memory");
    return free_bytes;
  }

  [[nodiscard]] std::unique_ptr<gpu::Queue> make_queue(std::size_t batch_frames) const override {
    select_device();
    return cuda::make_queue(plan_, invalid_, batch_frames);
  }

 private:
  /// The current device belongs to the thread, and any thread may call.
  void select_device() const { check(cudaSetDevice(device_), "select the GPU"); }

  template <class T, class Allocator>
  const T* upload(const std::vector<T, Allocator>& array) {
    const ByteView bytes = view_bytes(array);
    std::uint8_t* copy = arrays_.emplace_back(allocate_on_device<std::uint8_t>(bytes.size())).get();
    check(cudaMemcpy(copy, bytes.data(), bytes.size(), cudaMemcpyHostToDevice), "send the plan");
    return reinterpret_cast<const T*>(copy);
  }

  int device_;
  std::vector<DeviceArray<std::uint8_t>> arrays_;
  DevicePlan plan_{};
  InvalidPixels invalid_;
};

std::string explain(cudaError_t status) {
  if (status != cudaErrorInsufficientDriver) return cudaGetErrorString(status);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs CUDA {}",
                     driver / 1000, CUDART_VERSION / 1000);
}

}  // namespace

Survey survey_devices() {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  Survey survey;
  for (int device = 0; status == cudaSuccess && device < count; ++device) {
    cudaDeviceProp properties{};
    status = cudaGetDeviceProperties(&properties, device);
    survey.devices.push_back({properties.name, properties.totalGlobalMem,
                              fmt::format("{}.{}", properties.major, properties.minor)});
  }
  if (status != cudaSuccess) return {{}, explain(status)};
  if (count == 0) survey.obstacle = explain(cudaErrorNoDevice);
  return survey;
}

std::unique_ptr<gpu::Backend> open_backend(int device) {
  return std::make_unique<CudaBackend>(device);
}

}  // namespace ringfold::cuda
