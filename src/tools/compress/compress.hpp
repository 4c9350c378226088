// Repacks the frames of any inputs as one bitshuffle-LZ4 HDF5 file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ringfold/integrate.hpp"

namespace ringfold {

struct CompressOptions {
  std::vector<std::string> inputs;
  std::string output;
  std::optional<std::string> frames;
  std::optional<std::size_t> channel;
  std::string device = "auto";
  std::optional<int> threads;
  std::optional<std::string> report;
  bool overwrite = false;
  bool no_series_gaps = false;
};

struct CompressReport {
  /// Its `integrated` counts the frames that were dealt with. Nothing is kept of an interrupted
  /// job.
  JobReport job;
  /// This counts the frames that were written, before encoding.
  std::uint64_t pixel_bytes = 0;
  std::uint64_t file_bytes = 0;
};

/// Frames that cannot be read are left unwritten, and counted in the report. Every other failure
/// throws Error, and so does a job without one readable frame.
CompressReport compress(const CompressOptions& options, const JobObserver& observer);

}  // namespace ringfold
