// One result to be made, checked against its inputs and against what lies at its output.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "result/output_file.hpp"
#include "ringfold/integrate.hpp"
#include "source/row_source.hpp"

namespace ringfold {

struct Task {
  Settings settings;
  /// For the report.
  std::string name{};
  /// Whether to make the folders that the output lies in.
  bool makes_folders = false;
  /// Whether resuming starts again if the partial file is another job's.
  bool may_restart = false;
  /// That of the whole job, as another machine saw it. This one must see the same.
  std::string due_fingerprint{};
  /// The stack's sums are left with the crew, and not written.
  bool leaves_stack_sums = false;
  /// Whether the inputs are being followed, and so may get longer while they are read.
  bool inputs_may_grow = false;
  /// If this has the flags of a Device, a finished result must be from that.
  std::string due_device{};
};

/// Makes every check that costs little, and writes nothing. For the job's HDF5 thread.
struct OpenedTask {
  OpenedTask(Task given, CalibrationCache& calibrations);

  /// The counts of a result that is finished already, or of the rows that a resume would keep.
  [[nodiscard]] ScanReport survey() const;

  Task task;
  RowSource source;
  /// Empty while its folder does not exist.
  std::optional<OutputFile> output;
  /// Its only device is the due one.
  std::string fingerprint;
  std::optional<std::vector<FrameStatus>> finished_status;
  /// What the user should know about the work that an earlier run left.
  std::vector<std::string> notes;
};

[[noreturn]] void fail_unreadable(const std::vector<std::string>& faults);

/// Those that a file is to lie in.
void make_folders_for(const std::string& path);

}  // namespace ringfold
