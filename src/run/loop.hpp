// Gives scans their turns in the one loop, and keeps count of what becomes of them.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <list>
#include <memory>

#include "platform/stopwatch.hpp"
#include "run/claim.hpp"
#include "run/runtime.hpp"

namespace ringfold {

/// One scan on its way through the loop.
struct ScanRun {
  struct Count {
    std::size_t rows = 0;
    std::size_t finished = 0;
    /// So many of the finished rows are from an earlier run.
    std::size_t earlier = 0;
  };

  Scan scan;
  ScanReport report;
  std::exception_ptr failure{};
  bool has_ended = false;
  Count count{};
  /// If this is set, it takes the place of `open_source`.
  std::function<std::unique_ptr<ScanSource>()> open_own_source{};
  /// These exist only from the scan's first turn until it has ended.
  std::unique_ptr<ScanSource> source{};
  std::unique_ptr<Claim> claim{};
  std::unique_ptr<Result> result{};
};

/// A finished scan needs one turn, and a growing one takes turns until it may grow no more. A
/// scan's failure is its own. That of the device, a worker or the observer is thrown.
class Loop {
 public:
  /// A dealt piece that cannot be opened is tried again until `patience_seconds` after the start.
  Loop(Runtime& runtime, const Settings& job, Observer& observer, double patience_seconds = 0);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  /// Waits for the workers, so that none is still writing when a result goes.
  ~Loop();

  ScanRun& add(Scan scan);
  [[nodiscard]] std::list<ScanRun>& runs() { return runs_; }
  /// Forgets a scan that is between turns, and removes its partial file.
  void withdraw(ScanRun& run);

  /// Feeds the workers the rows that the scan has now. A finished scan's result may still be under
  /// way when this returns. `comes_last` says that no other scan's rows follow.
  void take_turn(ScanRun& run, bool comes_last);
  /// Waits until every result has been published or saved.
  void drain();

  /// Shows the progress, and asks whether to stop. Once it has said no, it stays so.
  bool keep_going();
  [[nodiscard]] bool has_stopped() const { return has_stopped_; }
  /// Drains, and reports on each scan in the order in which they were added.
  Report finish();

 private:
  struct Turn {
    /// If this is set, the result has to be laid out first, with the rows that `kept` marks as
    /// done.
    std::optional<ResultDescription> layout;
    std::vector<FrameStatus> kept;
  };

  /// Returns false if `work` throws an Error, which then ends the scan.
  bool attempt(ScanRun& run, const std::function<void()>& work);
  /// Returns nothing if the scan has no work at present.
  std::optional<Turn> look(ScanRun& run);
  std::optional<Turn> look_patiently(ScanRun& run);
  void open(ScanRun& run);
  void lay_out(ScanRun& run, Turn& turn);
  void feed(ScanRun& run, WorkerPool& pool, bool comes_last);
  /// Collects the results that have ended, and waits for the oldest until only `most` are left.
  void reap(std::size_t most);
  static void end(ScanRun& run);
  void recount(ScanRun& run, ScanRun::Count count);

  Runtime& runtime_;
  const Settings& job_;
  Observer& observer_;
  double patience_seconds_;
  std::list<ScanRun> runs_;
  /// The results of these are between `begin_pass` and `end_pass`.
  std::list<ScanRun*> in_pass_;
  /// This is the sum over all scans. The rows are exact for opened scans, and guessed for others.
  ScanRun::Count count_;
  Stopwatch age_;
  /// This is set when the first row is fed.
  std::optional<double> setup_seconds_;
  bool has_stopped_ = false;
};

}  // namespace ringfold
