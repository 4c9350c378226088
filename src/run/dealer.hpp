// The Dealer cuts a job's scans into pieces, deals them out, retries them and has them merged.
//
// A carrier only takes a Hand to a Runtime and brings the Report back. It may be this process's
// threads, a rank of MPI or a worker of dask.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "job/scan_list.hpp"
#include "platform/stopwatch.hpp"
#include "run/hand.hpp"
#include "run/piece_sizes.hpp"

namespace ringfold {

struct Carrier {
  /// Messages call it this. The name is empty for the Dealer's own process.
  std::string name;
  std::string host;
  /// A scan that fails here gets one more try if other hosts have carriers.
  bool has_other_hosts = false;
};

class Dealer {
 public:
  /// A piece whose carriers are lost so often fails its scan.
  static constexpr std::size_t kMostAttempts = 4;

  /// Both arguments outlive it. The job's clock starts here.
  Dealer(ScanList& list, Observer& observer) : list_(list), observer_(observer) {}

  /// Finds the scans, and refuses outputs that may not be written.
  void look();
  /// Does the same for a job that other processes share.
  void look_for_sharing();
  /// Opens each scan, as a Surveyor does. Only scans that were surveyed are cut into shards.
  void survey(double patience_seconds);

  [[nodiscard]] bool has_work() const;
  /// Returns the next hand for one of so many carriers. It is empty if nothing is ready.
  Hand deal(std::size_t carriers);
  /// Returns a hand for each of the fixed carriers on these hosts, with all the pieces or all the
  /// merges that they can do at once. A job with Totals goes one scan at a time.
  std::vector<Hand> deal_round(const std::vector<std::string>& hosts);

  void settle(const Hand& hand, const Report& report, const Carrier& carrier);
  /// Takes back a hand that gave no report in so many `attempts`. Its pieces go alone from now on.
  void take_back(const Hand& hand, const std::string& cause, std::size_t attempts, bool goes_first);
  /// Says that a carrier has gone, so that it and its replacement count as one.
  void dismiss(const std::string& carrier) { present_.erase(carrier); }

  /// Nothing more is dealt or retried, but hands that are out may still be settled.
  void stop() { has_stopped_ = true; }
  /// Fails every scan that still has work.
  void give_up(const std::string& error);

  /// The rows of hands that are out do not count as finished.
  [[nodiscard]] Progress progress() const;
  /// Lists every scan, whatever the job's output is.
  [[nodiscard]] Report report() const;

 private:
  /// A piece, or the merging of a scan's parts.
  struct Chore {
    std::size_t scan;
    Scan piece;
    std::size_t parts = 0;
    std::optional<ScanReport> report{};
    std::size_t lost_attempts = 0;
    std::string failed_on{};
    bool goes_alone = false;
  };
  struct Progression {
    Scan scan;
    ScanReport report;
    bool is_open = true;
    /// These are the numbers of its pieces, once it has been cut.
    std::vector<std::size_t> pieces{};
  };

  /// Cuts the next scan if the queue is empty. Returns false if there is nothing left to deal.
  bool fill_queue(Carriers carriers);
  void take_next(Hand& hand);
  void record(std::size_t number, const ScanReport& report, const Carrier& carrier);
  void retry(std::size_t number, const std::string& cause, std::size_t attempts, bool goes_first);
  void fail_scan(std::size_t scan, const std::string& error);
  void count_carrier(const Hand& hand, const Report& report, const Carrier& carrier);
  [[nodiscard]] ScanReport report_on(const Progression& own) const;

  ScanList& list_;
  Observer& observer_;
  Stopwatch age_;
  std::vector<Progression> scans_;
  std::size_t open_scans_ = 0;
  /// A scan is cut only when its turn comes, and the number of carriers is known.
  std::size_t next_uncut_ = 0;
  std::size_t uncut_rows_ = 0;
  std::size_t job_rows_ = 0;
  std::vector<Chore> chores_;
  std::deque<std::size_t> queue_;
  bool has_stopped_ = false;

  Report total_;
  double rows_per_second_ = 0;
  /// These hold each carrier's device and threads: now, and when the carriers were most.
  std::map<std::string, std::pair<std::string, std::size_t>> present_;
  std::map<std::string, std::pair<std::string, std::size_t>> most_present_;
  /// The first frame was read at this age. All before it is set-up, including a wait in a queue.
  std::optional<double> begun_at_seconds_;
  double settled_at_seconds_ = 0;
};

}  // namespace ringfold
