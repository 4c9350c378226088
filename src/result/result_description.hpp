// All that a result holds besides its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hdf5/writing.hpp"
#include "input/counter.hpp"
#include "plan/plan.hpp"

namespace ringfold {

using Fields = std::vector<std::pair<std::string, hdf5::Value>>;

/// What a result says of a pattern's bins.
struct OutputGrid {
  /// As those of a plan.
  std::vector<Axis> axes;
  /// For each bin, times the output's normalization.
  std::vector<double> norm;
  bool has_errors = false;

  [[nodiscard]] std::size_t bins() const { return norm.size(); }
};

struct OutputDescription {
  /// Empty for the one output of a job that names none.
  std::string name;
  OutputGrid grid;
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

/// One of `count` stretches of rows, which differ in length by at most one.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  [[nodiscard]] std::size_t first_row(std::size_t rows) const { return rows * index / count; }
  [[nodiscard]] std::size_t end_row(std::size_t rows) const { return rows * (index + 1) / count; }
};

/// What a shard's result knows of the whole, which it has no map of.
struct PartFacts {
  Shard shard;
  std::size_t whole_rows = 0;
  std::vector<std::size_t> scan_shape;
  bool zigzag = false;
};

/// Where the rows come from, for one geometry.
struct RowOrigins {
  /// The inputs. A dataset is empty for an image file.
  std::vector<std::string> files;
  std::vector<std::string> datasets;
  /// For each row, an index into those, and the number of its first frame within that input.
  std::vector<std::int64_t> file;
  std::vector<std::int64_t> frame;

  /// The group's name for a geometry's number: "rows", "rows_2" and so on.
  static std::string group_name(std::size_t geometry) {
    return geometry == 0 ? "rows" : "rows_" + std::to_string(geometry + 1);
  }
};

struct ResultDescription {
  std::size_t rows = 0;
  std::vector<OutputDescription> outputs;
  Scan scan;
  /// That of the frames, if their statistics are wanted.
  std::optional<Shape> stack_shape;
  std::optional<PartFacts> part;
  /// The rows are room for frames that may still arrive.
  bool following = false;
  /// NaN if it is unknown.
  double wavelength_angstrom = 0;
  bool solid_angle_applied = false;
  bool polarization_applied = false;
  /// For /entry/reduction.
  Fields provenance;
  /// Tells whether another run is the same job.
  std::string fingerprint;
  /// One for each geometry, or none if they are not known.
  std::vector<RowOrigins> origins{};
};

}  // namespace ringfold
