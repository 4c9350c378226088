// The main job: stacks of frames in, an NXazint file out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ringfold/error.hpp"
#include "ringfold/options.hpp"

namespace ringfold {

struct Progress {
  std::size_t frames = 0;
  /// Including those that an earlier, resumed run had done.
  std::size_t finished = 0;
  double frames_per_second = 0;
};

/// All of these are optional, and are called on the thread that called `integrate`.
struct JobObserver {
  std::function<void(const std::string&)> on_warning;
  std::function<void(const Progress&)> on_progress;
  /// Asked several times a second. True ends the job early, in a state that `resume` continues.
  std::function<bool()> should_stop;
  /// Recorded in the result, if the job came from a command line.
  std::string command;
};

enum class ScanState : std::uint8_t {
  /// Nothing has been written for it.
  waiting,
  /// `resume` goes on with it.
  unfinished,
  /// Its result has been written, with NaN for any lost frames.
  done,
  done_earlier,
  failed,
};

/// The counts mean what those of JobReport do.
struct ScanReport {
  std::string input;
  std::string output;
  ScanState state = ScanState::waiting;
  /// Why it failed.
  std::string error;
  std::size_t frames = 0;
  std::size_t done = 0;
  std::size_t missing = 0;
  std::size_t damaged = 0;
  std::vector<std::string> faults;
};

struct JobReport {
  /// The result's path, which a job file may have given. For a folder, that of its master file.
  std::string output;
  /// These count rows, which `sum` makes of several frames each.
  std::size_t frames = 0;
  std::size_t done = 0;
  std::size_t missing = 0;
  std::size_t damaged = 0;
  /// Which frames were missing or damaged, and why: the first few stretches, a line each.
  std::vector<std::string> faults;

  /// If the output is a folder, or the run is dry. The counts above are then their totals.
  std::vector<ScanReport> scans;

  /// The work so far is in the output's ".partial" file.
  bool interrupted = false;
  /// The frames that this run integrated: fewer than `done` after a resume.
  std::size_t integrated = 0;

  std::string device;
  std::size_t threads = 0;
  double setup_seconds = 0;
  /// From the first frame's read until the result is on disk.
  double seconds = 0;
  /// Summed over the threads.
  std::map<std::string, double> stage_seconds;
  /// The stage that took the most.
  std::string limit;

  [[nodiscard]] double frames_per_second() const {
    return seconds > 0 ? static_cast<double>(integrated) / seconds : 0;
  }
};

/// Frames that cannot be read become rows of NaN and are counted in the report. Every other failure
/// throws Error, and so does a job without one readable frame. If the output is a folder, a
/// scan that fails is reported in `scans` instead, and the others go on.
/// Unless the HDF5 library was built thread-safe, no other thread may use it meanwhile.
JobReport integrate(const JobOptions& options, const JobObserver& observer = {});

}  // namespace ringfold
