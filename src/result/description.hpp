// All that a result holds besides its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hdf5/writing.hpp"
#include "input/counters/counter.hpp"
#include "plan/correlation.hpp"
#include "plan/plan.hpp"
#include "result/fingerprint.hpp"

namespace ringfold {

using Fields = std::vector<std::pair<std::string, hdf5::Value>>;

/// Returns null if no field has that name.
inline const hdf5::Value* field_named(const Fields& fields, std::string_view name) {
  for (const auto& [own, value] : fields) {
    if (own == name) return &value;
  }
  return nullptr;
}

/// The fields of the second geometry end in "_2", and so on.
inline std::string field_of_geometry(const std::string& name, std::size_t geometry) {
  return geometry == 0 ? name : name + "_" + std::to_string(geometry + 1);
}

/// Holds all bins of one row, sector after sector.
struct Bins {
  /// An empty bin has NaN.
  std::vector<double> intensity;
  /// This has no elements without an error model.
  std::vector<double> sigma;
};

struct OutputDescription {
  /// The name is empty for the one output of a job that names none.
  std::string name;
  /// The bins run over the last axis fastest.
  std::vector<Axis> axes;
  /// Each bin has its effective number of pixels here, times the output's normalization.
  std::vector<double> norm;
  bool has_errors = false;
  /// Every row is divided by this.
  double normalization = 1;
  /// A bin without pixels holds this value.
  float empty = 0;
  /// These options are stored in reduction/input.
  Fields parameters{};
  bool splits_pixels = false;
  /// This has lags only for split curves with errors.
  Correlation correlation{};
  /// This is the plan's, if the rows are corrected for the sample's transmission.
  std::vector<double> excess_path{};
  /// This has no elements unless it is subtracted from the rows.
  Bins background{};

  [[nodiscard]] std::size_t bins() const { return norm.size(); }
  [[nodiscard]] std::string entry_path() const {
    return name.empty() ? "/entry" : "/entry/" + name;
  }
};

/// Holds the shape of a scan, and the counters that were recorded with its rows.
struct ScanRecord {
  /// With more than one axis, the rows are shown in this shape too.
  std::vector<std::size_t> shape;
  /// Every second line of the last axis was recorded backwards.
  bool zigzag = false;
  /// Each counter has a value for each row.
  std::optional<Counter> monitor;
  std::vector<Counter> copied;
  std::optional<Counter> transmission{};
  /// It is in millimetres.
  std::optional<Counter> thickness{};
  std::optional<Counter> background_scale{};
  /// If the motors have put the rows into an order of their own, each has its place in the map
  /// here, or -1 if it has none. No two share a place.
  std::vector<std::int64_t> places{};

  static constexpr auto kNoPlace = static_cast<std::size_t>(-1);

  [[nodiscard]] bool has_map() const { return shape.size() > 1; }
  /// Such a map cannot be a view of the rows, and has arrays of its own.
  [[nodiscard]] bool has_reordered_map() const { return has_map() && (zigzag || !places.empty()); }
  [[nodiscard]] std::size_t place_in_map(std::size_t row) const {
    if (!places.empty()) return static_cast<std::size_t>(places[row]);
    if (!zigzag || row / shape.back() % 2 == 0) return row;
    return row - row % shape.back() + (shape.back() - 1 - row % shape.back());
  }
};

/// A shard is one of `count` stretches of rows, which differ in length by at most one.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  [[nodiscard]] std::size_t first_row(std::size_t rows) const { return rows * index / count; }
  [[nodiscard]] std::size_t end_row(std::size_t rows) const { return rows * (index + 1) / count; }
  [[nodiscard]] std::size_t own_rows(std::size_t rows) const {
    return end_row(rows) - first_row(rows);
  }
};

/// Holds what a shard's result knows of the whole scan. Such a result has no map of its own.
struct PartFacts {
  Shard shard;
  std::size_t whole_rows = 0;
  std::vector<std::size_t> scan_shape;
  bool zigzag = false;

  [[nodiscard]] std::size_t first_row() const { return shard.first_row(whole_rows); }
};

/// Says where one geometry's rows come from.
struct RowOrigins {
  /// These list the inputs. The dataset of an image file is empty.
  std::vector<std::string> files;
  std::vector<std::string> datasets;
  /// Each row has an index into those lists, and the number of its first frame within that input.
  std::vector<std::int64_t> file;
  std::vector<std::int64_t> frame;
};

struct ResultDescription {
  std::size_t rows = 0;
  std::optional<PartFacts> part;
  /// The rows are room for frames that may still arrive.
  bool following = false;
  /// The wavelength is NaN if it is unknown.
  double wavelength_angstrom = 0;
  bool solid_angle_applied = false;
  bool polarization_applied = false;
  /// These fields are stored in /entry/reduction.
  Fields provenance;
  Fingerprint fingerprint;

  // Each of the rest belongs to one Product.

  std::vector<OutputDescription> outputs;
  ScanRecord scan;
  /// There is one for each geometry, or none if they are not known.
  std::vector<RowOrigins> origins;
  /// The frames' shape is set if the result holds their statistics.
  std::optional<Shape> stack_shape;
};

}  // namespace ringfold
