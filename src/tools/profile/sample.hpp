// The stretch at the start of an input that the measurements go over again and again.
#pragma once

#include <cstddef>
#include <vector>

#include "input/hdf5/location_log.hpp"
#include "source/file_rows.hpp"
#include "tools/profile/rate.hpp"

namespace ringfold::profile {

/// It belongs to the job's HDF5 thread, though any thread may read its bytes.
struct Sample {
  struct Row {
    std::size_t number;
    /// Its locations end here, and begin where the last row's end.
    std::size_t locations_end;
  };

  /// Only the rows that can be read are listed.
  std::vector<Row> rows;
  /// A chunk that several rows share is there once.
  std::vector<Location> locations;
  /// These describe the first row.
  PixelType type = PixelType::uint8;
  Route route = Route::direct;
  /// So many rows were passed over, because they are missing or damaged.
  std::size_t lost_rows = 0;

  [[nodiscard]] double stored_bytes() const;
  [[nodiscard]] double bytes_per_row() const;
  /// Marks the sample's rows as pending and the others as done, which suits a Batcher.
  [[nodiscard]] std::vector<FrameStatus> status() const;
  /// Keeps the rows that lie within the first `count` locations, but at least one.
  void keep_locations(std::size_t count);
};

/// Lists rows for about `seconds`, or until there are enough. Throws if none can be had.
Sample take_sample(const Settings& settings, FileRows& source, double seconds);

/// Locates the sample's rows, and reads none of their pixels unless only HDF5 can.
Rate measure_listing(FileRows& source, const Sample& sample, double seconds);

}  // namespace ringfold::profile
