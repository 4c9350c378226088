#include "tools/simulate/experiments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace ringfold {
namespace {

using std::numbers::pi;

constexpr double kNickelCellNm = 0.35239;
constexpr double kAluminiumCellNm = 0.40495;

double bell(double offset, double width) {
  return std::exp(-0.5 * (offset / width) * (offset / width));
}

/// Returns the counts of a powder of a face-centred cubic metal, whose first line peaks at about 1.
std::function<double(double)> metal_powder(double cell_nm, double wavelength_nm,
                                           double width_per_nm) {
  constexpr int kHighestIndex = 6;
  std::map<int, int> multiplicities;
  for (int h = -kHighestIndex; h <= kHighestIndex; ++h) {
    for (int k = -kHighestIndex; k <= kHighestIndex; ++k) {
      for (int l = -kHighestIndex; l <= kHighestIndex; ++l) {
        const int squares = h * h + k * k + l * l;
        if ((h + k) % 2 == 0 && (k + l) % 2 == 0 && squares > 0 &&
            squares <= kHighestIndex * kHighestIndex)
          ++multiplicities[squares];
      }
    }
  }
  std::vector<std::pair<double, double>> lines;
  for (const auto& [squares, multiplicity] : multiplicities) {
    const double q_per_nm = 2 * pi * std::sqrt(squares) / cell_nm;
    // These are the form factor of nickel, after Cromer and Mann, and a Debye-Waller factor.
    const double s2 = std::pow(q_per_nm / (40 * pi), 2);
    const double amplitude =
        (12.8376 * std::exp(-3.8785 * s2) + 7.292 * std::exp(-0.2565 * s2) +
         4.4438 * std::exp(-12.1763 * s2) + 2.38 * std::exp(-66.3421 * s2) + 1.0341) *
        std::exp(-0.4 * s2);
    // On an axis of q, the Lorentz factor of a powder is 1/q².
    if (q_per_nm * wavelength_nm < 4 * pi)
      lines.emplace_back(q_per_nm, multiplicity * std::pow(amplitude / q_per_nm, 2));
  }
  return [=](double q_per_nm) {
    double counts = 0;
    for (const auto& [centre, height] : lines)
      counts += height * bell(q_per_nm - centre, width_per_nm);
    return counts / lines.front().second;
  };
}

/// The beam decays, and is topped up at every tenth frame.
double beam_monitor(std::size_t frame) {
  return 1e5 * (1 - 0.02 * static_cast<double>(frame % 10));
}

std::string geometry_text(std::string_view detector, double distance_m, double poni1_m,
                          double poni2_m, double wavelength_nm) {
  return fmt::format(
      "{}\nDistance: {}\nPoni1: {}\nPoni2: {}\nRot1: 0\nRot2: 0\nRot3: 0\nWavelength: {}e-9\n",
      detector, distance_m, poni1_m, poni2_m, wavelength_nm);
}

constexpr std::string_view kPilatus300k = "Detector: Pilatus300k\nDetector_config: {}";

/// Adds a frame whose counts are given for a monitor of 1.
void expose(Recording& recording, const std::function<double(double)>& counts,
            double transmission = 1) {
  if (recording.counters.empty()) recording.counters.push_back({"i0", "counts", {}});
  const double monitor = beam_monitor(recording.exposures.size());
  recording.counters.front().values.push_back(monitor);
  recording.exposures.push_back(
      {[=](double q_per_nm) { return monitor * counts(q_per_nm); }, transmission});
}

/// Returns the intensity of spheres whose radii scatter by 6%, relative to that at q = 0.
double spheres(double q_per_nm, double radius_nm) {
  double intensity = 0;
  double forward = 0;
  for (int step = -12; step <= 12; ++step) {
    const double ratio = 1 + 0.015 * step;
    const double x = std::max(q_per_nm * radius_nm * ratio, 1e-3);
    const double weight = bell(ratio - 1, 0.06) * std::pow(ratio, 6);
    intensity += weight * std::pow(3 * (std::sin(x) - x * std::cos(x)) / (x * x * x), 2);
    forward += weight;
  }
  return intensity / forward;
}

/// Returns the length of the beam's path through a disc, when the sample is turned and shifted.
double chord_mm(double x_mm, double y_mm, double radius_mm, double angle_deg, double shift_mm) {
  const double angle_rad = angle_deg * pi / 180;
  const double miss_mm = shift_mm - (x_mm * std::cos(angle_rad) + y_mm * std::sin(angle_rad));
  return 2 * std::sqrt(std::max(0.0, radius_mm * radius_mm - miss_mm * miss_mm));
}

}  // namespace

Experiment heating_experiment() {
  constexpr double kWavelengthNm = 0.06199;
  constexpr double kExpansionPerK = 15e-6;
  const auto glass = [](double q_per_nm) {
    return 1e-4 * (1 + 6 * bell(q_per_nm - 16, 5) + bell(q_per_nm - 48, 10));
  };
  Experiment experiment{geometry_text(kPilatus300k, 0.08, 0.025, 0.03, kWavelengthNm),
                        {{"", {}, {}}, {"_empty", {}, {}}},
                        "Furnace log\nseconds,kelvin\n",
                        2};
  for (int frame = 0; frame <= 30; ++frame) {
    // The furnace slows down on its way, so the frames are not evenly spaced in temperature.
    const double kelvin =
        std::round(300 + 600 * std::sin(pi / 2.4 * frame / 30) / std::sin(pi / 2.4));
    const auto nickel =
        metal_powder(kNickelCellNm * (1 + kExpansionPerK * (kelvin - 300)), kWavelengthNm, 0.2);
    expose(experiment.recordings[0],
           [=](double q_per_nm) { return glass(q_per_nm) + 2e-5 + 5e-3 * nickel(q_per_nm); });
    experiment.log += fmt::format("{},{}\n", 10 * frame, kelvin);
  }
  for (int frame = 0; frame < 10; ++frame) expose(experiment.recordings[1], glass);
  return experiment;
}

Experiment solution_experiment() {
  constexpr double kCountsPerUnit = 0.04;
  constexpr double kThicknessCm = 0.15;
  constexpr double kWaterPerCm = 0.01632;
  struct Contents {
    const char* suffix;
    double transmission;
    double water;
    double spheres_per_cm;
  };
  Experiment experiment{geometry_text(kPilatus300k, 2, 0.025, 0.03, 0.1), {}, "", 0.06};
  for (const Contents contents :
       {Contents{"", 0.56, 1, 1}, {"_water", 0.58, 1, 0}, {"_empty", 0.9, 0, 0}}) {
    Recording& recording = experiment.recordings.emplace_back(Recording{contents.suffix, {}, {}});
    const auto counts = [=](double q_per_nm) {
      const double windows = 1e-3 + 2e-5 / std::pow(std::max(q_per_nm, 0.03), 3);
      return kCountsPerUnit *
             (windows + kThicknessCm * (contents.water * kWaterPerCm +
                                        contents.spheres_per_cm * spheres(q_per_nm, 5)));
    };
    for (int frame = 0; frame < 10; ++frame) expose(recording, counts, contents.transmission);
    recording.counters.push_back(
        {"transmission", "", std::vector(recording.exposures.size(), contents.transmission)});
  }
  return experiment;
}

Experiment phantom_experiment() {
  constexpr double kWavelengthNm = 0.03;
  constexpr int kLines = 41;
  constexpr int kAngles = 60;
  constexpr int kAbortedFrames = 20;
  constexpr std::string_view kDetector =
      "Detector: Detector\n"
      R"(Detector_config: {"pixel1": 4e-4, "pixel2": 4e-4, "max_shape": [96, 96]})";
  const auto nickel = metal_powder(kNickelCellNm, kWavelengthNm, 0.4);
  const auto aluminium = metal_powder(kAluminiumCellNm, kWavelengthNm, 0.4);
  Recording scan{"", {}, {{"i0", "counts", {}}, {"dty", "mm", {}}, {"rot", "deg", {}}}};
  for (int frame = 0; frame < kLines * kAngles - kAbortedFrames; ++frame) {
    const int line = frame / kAngles;
    const int step = line % 2 == 0 ? frame % kAngles : kAngles - 1 - frame % kAngles;
    const double shift_mm = 0.05 * line - 1 + 2e-4 * std::sin(frame);
    const double angle_deg = 180.0 * step / kAngles + 0.05 * std::sin(7.0 * frame);
    const double nickel_mm = chord_mm(0.3, 0.2, 0.25, angle_deg, shift_mm) +
                             chord_mm(-0.35, -0.25, 0.13, angle_deg, shift_mm);
    const double aluminium_mm = chord_mm(0, 0, 0.8, angle_deg, shift_mm) - nickel_mm;
    expose(scan, [=](double q_per_nm) {
      return 1e-5 + 2e-4 * aluminium_mm * aluminium(q_per_nm) + 1e-3 * nickel_mm * nickel(q_per_nm);
    });
    scan.counters[1].values.push_back(shift_mm);
    scan.counters[2].values.push_back(angle_deg);
  }
  return {geometry_text(kDetector, 0.095, 0.0192, 0.0192, kWavelengthNm), {std::move(scan)}};
}

}  // namespace ringfold
