// Stands in for libnvidia-ml. A GPU's bus decides how it behaves, and each reading adds 250 J.
#include <atomic>
#include <string_view>

namespace {

constexpr int kNotStarted = 1;
constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;

struct Gpu {
  std::string_view address;
  std::atomic<long long> millijoules;
  long long step_millijoules;
};

std::atomic<int> users{0};
/// A working counter beyond 32 bits, one that goes backwards, and none.
Gpu gpus[] = {
    {"0000:00:00.0", 1LL << 40, 250'000}, {"0000:01:00.0", 1LL << 40, -1}, {"0000:02:00.0", 0, 0}};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVML's.
#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() {
  ++users;
  return 0;
}

int nvmlShutdown() { return users-- > 0 ? 0 : kNotStarted; }

const char* nvmlErrorString(int status) {
  if (status == kNotStarted) return "Uninitialized";
  return status == kNotSupported ? "Not Supported" : "Not Found";
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 1;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** handle) {
  *handle = &gpus[0];
  return index == 0 ? 0 : kNotFound;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** handle) {
  for (Gpu& gpu : gpus) {
    *handle = &gpu;
    if (gpu.address == address) return 0;
  }
  return kNotFound;
}

int nvmlDeviceGetTotalEnergyConsumption(void* handle, unsigned long long* millijoules) {
  Gpu& gpu = *static_cast<Gpu*>(handle);
  if (users <= 0) return kNotStarted;
  if (gpu.step_millijoules == 0) return kNotSupported;
  *millijoules = static_cast<unsigned long long>(gpu.millijoules += gpu.step_millijoules);
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
