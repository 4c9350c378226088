// The hardware's own counts of the energy that it has used.
#pragma once

#include <memory>
#include <string>

namespace ringfold {

/// Opening and reading throw Error, which says why there is no figure.
class EnergyCounter {
 public:
  virtual ~EnergyCounter() = default;

  /// Returns the energy since it was opened. It must be asked often enough to see every
  /// wrap-around.
  [[nodiscard]] virtual double joules() = 0;
  /// Says which parts of the machine it counts.
  [[nodiscard]] virtual std::string includes() const = 0;
};

/// Counts all processor packages, and their memory where that has a counter.
std::unique_ptr<EnergyCounter> open_rapl(const std::string& powercap_folder);

/// Counts one NVIDIA board. The library is loaded here, so the program starts without it.
std::unique_ptr<EnergyCounter> open_nvml(const std::string& library,
                                         const std::string& pci_address);

}  // namespace ringfold
