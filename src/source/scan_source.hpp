// A Source whose rows go into a stored result, and which must therefore describe them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/reduction.hpp"
#include "job/calibration_cache.hpp"
#include "job/scan.hpp"
#include "result/reader.hpp"
#include "source/source.hpp"

namespace ringfold {

/// Holds what a source found at its latest look.
struct Outline {
  /// A shard counts only its own rows here, and those of all shards in `whole_rows`.
  std::size_t rows = 0;
  std::size_t whole_rows = 0;
  std::size_t pixels_per_row = 0;
  /// These two decide whether the plans of another scan will do.
  std::shared_ptr<const Calibration> calibration;
  bool composite = false;
  /// Whether a GPU would have to be sent plain pixels. All shards of a scan say the same.
  bool is_decoded_on_host = false;
  std::size_t missing_sources = 0;
  std::vector<std::string> warnings;

  // These concern a scan that may grow.

  /// The next turn should follow at once.
  bool wants_turn = false;
  /// The input says how many rows it will have.
  bool knows_length = false;
  /// Once all rows are done, nothing more will change.
  bool is_complete = false;
  /// If the inputs could not be opened, this says why.
  std::string obstacle;
};

/// Only the job's HDF5 thread may use it, unless a function says otherwise.
class ScanSource : public Source {
 public:
  enum class News : std::uint8_t {
    none,
    /// There are rows to make, and the result has room for them.
    rows,
    /// The result has to be laid out, for the first time or anew.
    layout,
  };
  enum class Change : std::uint8_t { other_inputs, none, more_frames };

  [[nodiscard]] virtual const Settings& settings() const = 0;
  [[nodiscard]] virtual const Outline& outline() const = 0;

  /// Begins a turn. `status` is that of the result so far, and is empty if there is none. Rows that
  /// no longer hold are set to pending in it.
  virtual News look(std::vector<FrameStatus>& status) = 0;
  /// Looks as for a scan that has no result yet.
  void look_afresh() {
    std::vector<FrameStatus> none;
    look(none);
  }

  // The rest may be called only after a look that had news.

  /// Returns what an engine must know about the frames. It has no patterns yet.
  [[nodiscard]] virtual Reduction describe_frames() = 0;
  /// Returns all that the inputs decide: the rows, their counters and origins, and the fingerprint.
  [[nodiscard]] virtual ResultDescription describe() const = 0;
  /// Returns the files that are read.
  [[nodiscard]] virtual std::vector<const Links*> links() const = 0;
  /// Compares the inputs with those from which an earlier run made `earlier`.
  [[nodiscard]] virtual Change change_since(const ResultReader& earlier) = 0;
  /// Throws if an input was rewritten while it was read. Any thread may call this.
  virtual void check_unchanged() const = 0;
};

/// Chooses the kind of source, or throws the error that the scan was listed with. `scan` and
/// `calibrations` outlive it, and nothing is read yet.
std::unique_ptr<ScanSource> open_source(const Settings& job, const Scan& scan,
                                        CalibrationCache& calibrations);

}  // namespace ringfold
