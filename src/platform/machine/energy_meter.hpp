// Watches the energy counters over one span of time, from a thread of its own.
#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "platform/machine/energy.hpp"

namespace ringfold {

struct EnergySources {
  std::string powercap_folder = "/sys/class/powercap";
  std::string nvml_library = "libnvidia-ml.so.1";
};

/// Only one thread may use it.
class EnergyMeter {
 public:
  /// `gpu_addresses` gives the PCI address of each GPU. It runs on the meter's thread, so it may
  /// wait for them to open.
  EnergyMeter(std::function<std::vector<std::string>()> gpu_addresses, EnergySources sources);
  EnergyMeter(const EnergyMeter&) = delete;
  EnergyMeter& operator=(const EnergyMeter&) = delete;
  ~EnergyMeter();

  /// Does not wait for the counters. Only the first call counts.
  void begin();
  /// Returns once the counters have been opened and read.
  void begin_and_wait();
  /// Returns a reading for the processors and one for each GPU, but only once and only after
  /// `begin`.
  std::vector<EnergyReading> end();

 private:
  void stop();

  std::promise<bool> begin_;
  std::promise<void> end_;
  std::future<void> watching_;
  bool begun_ = false;
  bool ended_ = false;
  /// This comes last, so that its thread is joined first.
  std::future<std::vector<EnergyReading>> readings_;
};

}  // namespace ringfold
