// The layout of a result: an NXazint1d file whose rows can be written without the HDF5 library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "geometry/unit.hpp"
#include "hdf5/writing.hpp"
#include "plan/plan.hpp"

namespace ringfold {

inline constexpr std::int64_t kResultFormat = 1;

using Fields = std::vector<std::pair<std::string, hdf5::Value>>;

struct ResultDescription {
  std::size_t frames = 0;
  /// With more than one axis, the rows are shown in this shape too.
  std::vector<std::size_t> scan_shape;
  Unit unit{};
  std::optional<double> wavelength_m;
  bool has_errors = false;
  bool solid_angle_applied = false;
  bool polarization_applied = false;
  /// For /entry/reduction, and for /entry/reduction/input.
  Fields provenance;
  Fields parameters;
  /// Tells whether another run is the same job.
  std::string fingerprint;
};

/// Where the three arrays that change lie in the file. Each is contiguous.
struct RowLayout {
  std::size_t frames = 0;
  std::size_t bins = 0;
  std::uint64_t intensity_offset = 0;
  std::optional<std::uint64_t> errors_offset;
  std::uint64_t status_offset = 0;
};

/// Writes all of the file, with every row pending and NaN.
void lay_out_result(const std::string& path, const Plan& plan,
                    const ResultDescription& description);

struct ExistingResult {
  RowLayout layout;
  std::string fingerprint;
};

/// Throws if the file is not a result, whole or partial, in a format that this release knows.
ExistingResult examine_result(const std::string& path);

}  // namespace ringfold
