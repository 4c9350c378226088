// All that a result holds besides its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/reduction.hpp"
#include "hdf5/writing.hpp"
#include "input/counter.hpp"

namespace ringfold {

using Fields = std::vector<std::pair<std::string, hdf5::Value>>;

struct OutputDescription {
  /// Empty for the one output of a job that names none.
  std::string name;
  Pattern pattern;
  /// Divides every row.
  double normalization = 1;
  /// What a bin without pixels holds.
  float empty = 0;
  /// For reduction/input.
  Fields parameters;

  /// "/entry", or its subentry.
  [[nodiscard]] std::string entry_path() const {
    return name.empty() ? "/entry" : "/entry/" + name;
  }
};

struct Scan {
  /// With more than one axis, the rows are shown in this shape too.
  std::vector<std::size_t> shape;
  /// Every second line of the last axis was recorded backwards.
  bool zigzag = false;
  /// These have a value for each row. The monitor divides it.
  std::optional<Counter> monitor;
  std::vector<Counter> copied;

  [[nodiscard]] bool has_map() const { return shape.size() > 1; }
  /// Where a row lies in the map, and the other way round.
  [[nodiscard]] std::size_t place_in_map(std::size_t row) const {
    if (!zigzag || row / shape.back() % 2 == 0) return row;
    return row - row % shape.back() + (shape.back() - 1 - row % shape.back());
  }
};

struct ResultDescription {
  std::size_t rows = 0;
  std::vector<OutputDescription> outputs;
  Scan scan;
  /// That of the frames, if their statistics are wanted.
  std::optional<Shape> stack_shape;
  std::optional<double> wavelength_m;
  bool solid_angle_applied = false;
  bool polarization_applied = false;
  /// For /entry/reduction.
  Fields provenance;
  /// Tells whether another run is the same job.
  std::string fingerprint;
};

}  // namespace ringfold
