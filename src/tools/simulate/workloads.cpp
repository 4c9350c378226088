#include "tools/simulate/workloads.hpp"

#include <fmt/format.h>

#include <cmath>

namespace ringfold {

std::string poni_text(const Workload& workload) {
  const Setup& setup = workload.setup;
  return fmt::format(
      "# The geometry of ringfold's simulated stack '{}'\n"
      "poni_version: 2.1\nDetector: {}\nDetector_config: {{\"orientation\": 3}}\n"
      "Distance: {}\nPoni1: {}\nPoni2: {}\nRot1: {}\nRot2: {}\nRot3: 0\nWavelength: {}\n",
      workload.name, workload.detector, setup.distance_m, setup.poni1_m, setup.poni2_m,
      setup.rot1_rad, setup.rot2_rad, setup.wavelength_m);
}

double mean_count(const Workload& workload, double q_per_nm) {
  if (workload.content == Content::liquid) return workload.scale * 100 / (1 + q_per_nm * q_per_nm);
  constexpr std::array kRingsPerNm{20.1, 23.2, 32.8, 38.5, 40.2, 46.4};
  constexpr double kRingWidthPerNm = 0.08;
  double count = 20 / (1 + q_per_nm * q_per_nm / (20 * 20));
  double order = 1;
  for (const double ring : kRingsPerNm) {
    const double widths = (q_per_nm - ring) / kRingWidthPerNm;
    if (std::abs(widths) < 10) count += 2000 / order * std::exp(-0.5 * widths * widths);
    ++order;
  }
  return workload.scale * count;
}

}  // namespace ringfold
