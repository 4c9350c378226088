#include "mpi/shared_job.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "mpi/stack_reduction.hpp"
#include "run/job_report.hpp"

namespace ringfold::mpi {
namespace {

/// Shorter than a cluster's, because every other rank waits too.
constexpr double kInputPatienceSeconds = 15;

bool has_work(const ScanReport& scan) {
  return scan.state == ScanState::waiting || scan.state == ScanState::unfinished;
}

class SharedJob {
 public:
  SharedJob(const Ranks& ranks, const Settings& settings, const Schedule& schedule,
            const JobObserver& observer)
      : ranks_(ranks),
        settings_(settings),
        schedule_(schedule),
        observer_(observer),
        crew_(settings) {
    outcome_.report.scans = schedule.scans;
    if (settings.options.report) crew_.watch_energy();
    // Before any work: a rank without its device ends the job at once.
    crew_.warn(observer, crew_.device().warning());
  }

  SharedOutcome run() {
    if (settings_.options.stack_stats) {
      run_in_step();
    } else {
      run_freely();
    }
    JobReport& report = outcome_.report;
    report.seconds = watch_.seconds() - report.setup_seconds;
    gather_energy();
    std::vector<std::string> devices;
    devices.reserve(devices_.size());
    for (const auto& [device, ranks] : devices_)
      devices.push_back(fmt::format("{} x {}", ranks.size(), device));
    report.device = fmt::format("{}", fmt::join(devices, ", "));
    return std::move(outcome_);
  }

 private:
  /// A scan's number, and that of one of its pieces.
  using Place = std::pair<std::size_t, std::size_t>;

  /// Each rank goes through its pieces without waiting for the others.
  void run_freely() {
    std::vector<std::vector<Place>> dealt(ranks_.count());
    std::vector<std::size_t> rows(ranks_.count());
    std::vector<std::size_t> sharded;
    for (std::size_t scan = 0; scan < schedule_.pieces.size(); ++scan) {
      const std::vector<WorkPiece>& pieces = schedule_.pieces[scan];
      for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
        const auto rank = static_cast<std::size_t>(std::ranges::min_element(rows) - rows.begin());
        dealt[rank].emplace_back(scan, piece);
        rows[rank] += pieces[piece].rows;
      }
      if (!pieces.empty() && pieces.front().shard) sharded.push_back(scan);
    }
    run_dealt(dealt);
    Message merged = Message::array();
    for (std::size_t i = ranks_.rank(); i < sharded.size(); i += ranks_.count())
      merged.push_back(Message::array({sharded[i], merge(sharded[i], {})}));
    for (const Message& own : ranks_.exchange(merged)) {
      for (const Message& scan : own) scan[1].get_to(outcome_.report.scans.at(scan[0]));
    }
  }

  /// Every rank has a piece of each scan, whose sums are reduced before the next.
  void run_in_step() {
    StackReduction reduction(ranks_, crew_);
    outcome_.route = reduction.route();
    for (std::size_t scan = 0; scan < schedule_.pieces.size() && !outcome_.report.interrupted;
         ++scan) {
      if (schedule_.pieces[scan].empty()) continue;
      std::vector<std::vector<Place>> dealt;
      dealt.reserve(ranks_.count());
      for (std::size_t rank = 0; rank < ranks_.count(); ++rank) dealt.push_back({{scan, rank}});
      run_dealt(dealt);
      ScanReport& report = outcome_.report.scans[scan];
      if (report.state != ScanState::done) {
        static_cast<void>(crew_.take_stack_sums());
        continue;
      }
      const std::vector<PixelSums> sums = reduction.reduce();
      ranks_.share(ranks_.is_first() ? merge(scan, sums) : report).get_to(report);
    }
    reduction.close();
  }

  void run_dealt(const std::vector<std::vector<Place>>& dealt) {
    std::vector<WorkPiece> own;
    for (const auto& [scan, piece] : dealt[ranks_.rank()])
      own.push_back(schedule_.pieces[scan][piece]);
    const TaskResults results = run_pieces(crew_, settings_, own, kInputPatienceSeconds, observer_,
                                           settings_.options.stack_stats);
    for (const std::exception_ptr& failure : results.failures) {
      if (failure && !schedule_.to_folder) std::rethrow_exception(failure);
    }
    JobReport sent = results.report;
    for (ScanReport& scan : sent.scans) {
      if (scan.state == ScanState::failed)
        scan.error += fmt::format(" (rank {} on {})", ranks_.rank(), ranks_.host());
    }
    std::map<std::size_t, std::vector<ScanReport>> by_scan;
    const std::vector<Message> messages = ranks_.exchange(sent);
    for (std::size_t rank = 0; rank < messages.size(); ++rank) {
      const auto report = messages[rank].get<JobReport>();
      add_rank(rank, report);
      for (std::size_t i = 0; i < dealt[rank].size(); ++i)
        by_scan[dealt[rank][i].first].push_back(report.scans[i]);
    }
    for (const auto& [scan, pieces] : by_scan) add_up_pieces(pieces, outcome_.report.scans[scan]);
  }

  void add_rank(std::size_t rank, const JobReport& own) {
    JobReport& report = outcome_.report;
    report.interrupted |= own.interrupted;
    report.integrated += own.integrated;
    report.setup_seconds = std::max(report.setup_seconds, own.setup_seconds);
    add_stage_seconds(report, own.stage_seconds);
    if (own.threads > 0 && devices_[own.device].insert(rank).second) report.threads += own.threads;
  }

  /// Ranks on one host read the same counters, which the host's name tells from the others'.
  void gather_energy() {
    std::vector<EnergyReading> own = crew_.end_energy();
    for (EnergyReading& reading : own) reading.counter += " on " + ranks_.host();
    for (const Message& readings : ranks_.exchange(own)) {
      for (const Message& reading : readings)
        outcome_.energy.push_back(reading.get<EnergyReading>());
    }
  }

  ScanReport merge(std::size_t scan, std::span<const PixelSums> sums) {
    ScanReport report = outcome_.report.scans[scan];
    if (report.state != ScanState::done) return report;
    Merge merge = merge_of(report.output, schedule_.pieces[scan].size());
    if (!sums.empty()) merge.stack_shape = crew_.frame_shape();
    merge.stack_sums = sums;
    try {
      merge_patiently(merge, kDefaultPatienceSeconds, observer_);
      remove_parts(report.output);
    } catch (const Error& error) {
      if (!schedule_.to_folder) throw;
      mark_failed(report, error);
    }
    return report;
  }

  const Ranks& ranks_;
  const Settings& settings_;
  const Schedule& schedule_;
  const JobObserver& observer_;
  Stopwatch watch_;
  Crew crew_;
  SharedOutcome outcome_;
  std::map<std::string, std::set<std::size_t>> devices_;
};

}  // namespace

Schedule make_schedule(Campaign& campaign, std::size_t ranks) {
  const JobOptions& options = campaign.list().settings().options;
  Schedule schedule{campaign.list().to_folder(), {}, {}};
  std::size_t rows = 0;
  for (std::size_t scan = 0; scan < campaign.scans().size(); ++scan) {
    const ScanReport& report = schedule.scans.emplace_back(
        campaign.survey(scan, options.dry_run ? 0 : kInputPatienceSeconds));
    if (has_work(report)) rows += report.frames;
  }
  schedule.pieces.resize(schedule.scans.size());
  for (std::size_t scan = 0; scan < schedule.scans.size() && !options.dry_run; ++scan) {
    ScanReport& report = schedule.scans[scan];
    if (!has_work(report)) continue;
    // Only a scan that is small beside a rank's share stays whole, so that the shares come out
    // even.
    constexpr std::size_t kWholeScansPerRank = 8;
    const bool is_small = report.frames * ranks * kWholeScansPerRank <= rows;
    try {
      schedule.pieces[scan] =
          campaign.cut(scan, is_small && !options.stack_stats ? 1 : ranks, options.stack_stats);
    } catch (const Error& error) {
      if (!schedule.to_folder) throw;
      mark_failed(report, error);
    }
  }
  return schedule;
}

SharedOutcome run_shared(const Ranks& ranks, const Settings& settings, const Schedule& schedule,
                         const JobObserver& observer) {
  return SharedJob(ranks, settings, schedule, observer).run();
}

}  // namespace ringfold::mpi
