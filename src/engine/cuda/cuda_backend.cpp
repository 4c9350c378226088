#include "engine/cuda/cuda_backend.hpp"

#include "engine/cuda/device_job.hpp"
#include "engine/cuda/resources.hpp"

namespace ringfold::cuda {
namespace {

class CudaBackend final : public gpu::Backend {
 public:
  explicit CudaBackend(int device) : device_(device) {
    const DeviceScope scope(device_);
    check(cudaFree(nullptr), "create a context");
    check(probe_kernels(), "load the kernels");
  }

  void load(const Reduction& reduction, const std::vector<gpu::PatternLayout>& layouts) override {
    const DeviceScope scope(device_);
    job_ = std::make_unique<DeviceJob>(device_, reduction, layouts);
  }

  [[nodiscard]] std::size_t free_memory_bytes() const override {
    const DeviceScope scope(device_);
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes), "measure the free memory");
    return free_bytes;
  }

  [[nodiscard]] std::unique_ptr<gpu::Queue> make_queue(std::size_t batch_frames) const override {
    // The thread is the queue's from now on.
    select_device(device_);
    return cuda::make_queue(*job_, batch_frames, Waiting::sleeping);
  }

  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override {
    return job_->stack_sums() != nullptr ? job_->stack_sums()->take() : std::vector<PixelSums>();
  }

  [[nodiscard]] GpuStackSums* gpu_stack_sums() override { return job_->stack_sums(); }

 private:
  int device_;
  std::unique_ptr<DeviceJob> job_;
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
                              fmt::format("{}.{}", properties.major, properties.minor),
                              fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID,
                                          properties.pciBusID, properties.pciDeviceID)});
  }
  if (status != cudaSuccess) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    return {{}, explain(status), driver != 0 && status != cudaErrorNoDevice};
  }
  if (count == 0) survey.obstacle = explain(cudaErrorNoDevice);
  return survey;
}

void select_device(int device) { check(cudaSetDevice(device), "select the GPU"); }

std::unique_ptr<gpu::Backend> open_backend(int device) {
  return std::make_unique<CudaBackend>(device);
}

}  // namespace ringfold::cuda
