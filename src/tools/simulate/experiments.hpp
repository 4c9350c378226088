// Small experiments whose answers are known, for the tutorials.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "input/counters/counter.hpp"

namespace ringfold {

struct Exposure {
  /// This gives the counts of a pixel at the PONI for each q in 1/nm, before any absorption.
  std::function<double(double)> counts;
  /// The sample is a plate with this transmission.
  double transmission = 1;
};

struct Recording {
  /// This follows the experiment's name in that of the file.
  std::string suffix;
  std::vector<Exposure> exposures;
  std::vector<Counter> counters;
};

/// The detector has a sensor of silicon, which its files describe.
struct Experiment {
  static constexpr double kSensorThicknessM = 450e-6;
  static constexpr double kPolarization = 0.99;

  /// These are the lines of a PONI file.
  std::string geometry;
  /// The first is that of the sample.
  std::vector<Recording> recordings;
  /// This is empty, or the text of a CSV file with a row for each frame of the sample.
  std::string log{};
  /// The files mask what lies below this.
  double beamstop_per_nm = 0;
};

/// Nickel in a glass capillary is heated from 300 to 900 K.
Experiment heating_experiment();
/// Spheres of radius 5 nm scatter 1/cm at q = 0, in 1.5 mm of water.
Experiment solution_experiment();
/// A disc of aluminium with two wires of nickel in it is scanned in zigzag.
Experiment phantom_experiment();

struct NamedExperiment {
  std::string_view name;
  Experiment (*make)();
};

inline constexpr auto kExperiments = std::to_array<NamedExperiment>({
    {"heating", heating_experiment},
    {"solution", solution_experiment},
    {"phantom", phantom_experiment},
});

}  // namespace ringfold
