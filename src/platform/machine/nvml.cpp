// The energy counter of NVIDIA's management library, which comes with the driver.
#include <dlfcn.h>

#include <utility>

#include "platform/fail.hpp"
#include "platform/machine/energy_counter.hpp"

namespace ringfold {
namespace {

/// Holds an initialised library, whose calls return 0 for success.
class Library {
 public:
  // It stays loaded, because it may have threads of its own.
  explicit Library(std::string name)
      : name_(std::move(name)), handle_(::dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail("{} cannot be loaded", name_);
    shut_down_ = function<int()>("nvmlShutdown");
    call("start", "nvmlInit_v2");
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { shut_down_(); }

  template <class... Arguments>
  void call(const std::string& action, const char* name, Arguments... arguments) const {
    if (const int status = function<int(Arguments...)>(name)(arguments...); status != 0)
      fail("NVML cannot {}: {}", action, function<const char*(int)>("nvmlErrorString")(status));
  }

 private:
  template <class Signature>
  Signature* function(const char* name) const {
    void* address = ::dlsym(handle_, name);
    if (address == nullptr) fail("{} has no {}", name_, name);
    return reinterpret_cast<Signature*>(address);
  }

  std::string name_;
  void* handle_;
  int (*shut_down_)() = nullptr;
};

class Nvml final : public EnergyCounter {
 public:
  Nvml(const std::string& library, const std::string& pci_address)
      : library_(library), place_("the GPU at " + pci_address) {
    // NVML numbers the GPUs otherwise than CUDA and OpenCL do.
    library_.call("find " + place_, "nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &gpu_);
    first_millijoules_ = last_millijoules_ = millijoules();
  }

  double joules() override {
    const unsigned long long now = millijoules();
    if (now < std::exchange(last_millijoules_, now)) fail("the counter of {} was reset", place_);
    return static_cast<double>(now - first_millijoules_) / 1e3;
  }

  [[nodiscard]] std::string includes() const override {
    return "NVML: the whole board, with idle power and other programs";
  }

 private:
  [[nodiscard]] unsigned long long millijoules() const {
    unsigned long long count = 0;
    library_.call("read the energy of " + place_, "nvmlDeviceGetTotalEnergyConsumption", gpu_,
                  &count);
    return count;
  }

  Library library_;
  std::string place_;
  void* gpu_ = nullptr;
  unsigned long long first_millijoules_ = 0;
  unsigned long long last_millijoules_ = 0;
};

}  // namespace

std::unique_ptr<EnergyCounter> open_nvml(const std::string& library,
                                         const std::string& pci_address) {
  if (pci_address.empty()) fail("the device has no PCI address by which NVML could find it");
  return std::make_unique<Nvml>(library, pci_address);
}

}  // namespace ringfold
