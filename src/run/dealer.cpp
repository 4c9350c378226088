#include "run/dealer.hpp"

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <tuple>

#include "platform/file_error.hpp"
#include "run/parts.hpp"
#include "run/survey.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kMostPiecesAHand = 256;

}  // namespace

void Dealer::look() {
  std::vector<Scan> scans = list_.look();
  observer_.warn_of_all(list_.found().warnings);
  list_.check_outputs(scans);
  for (Scan& scan : scans) {
    ScanReport report = waiting_report(scan);
    scans_.push_back({std::move(scan), std::move(report)});
  }
  open_scans_ = scans_.size();
}

void Dealer::look_for_sharing() {
  const JobOptions& options = list_.settings().options;
  if (options.follow) fail<UsageError>("--follow needs a single process");
  if (options.shard)
    fail<UsageError>("--shard is for job arrays, and this job shares its work out by itself");
  look();
  for (const Progression& own : scans_) {
    if (options.resume || options.overwrite || list_parts(own.scan.output).empty()) continue;
    throw FileError(
        EEXIST, parts_folder(own.scan.output) +
                    ": holds unfinished work; --resume goes on with it, --overwrite starts again");
  }
}

void Dealer::survey(double patience_seconds) {
  Surveyor surveyor(list_.settings(), observer_, patience_seconds);
  for (Progression& own : scans_) {
    try {
      own.report = surveyor.survey(own.scan);
    } catch (const Error& error) {
      if (!list_.to_folder()) throw;
      mark_failed(own.report, error.what());
    }
    own.is_open = ringfold::has_work(own.report);
    if (own.is_open) {
      uncut_rows_ = job_rows_ += own.scan.rows;
    } else {
      --open_scans_;
    }
  }
}

bool Dealer::has_work() const {
  return open_scans_ > 0 && !has_stopped_ && !list_.settings().options.dry_run;
}

bool Dealer::fill_queue(Carriers carriers) {
  const Settings& job = list_.settings();
  for (; queue_.empty() && next_uncut_ < scans_.size(); ++next_uncut_) {
    Progression& own = scans_[next_uncut_];
    if (!own.is_open) continue;
    std::vector<Scan> pieces{own.scan};
    if (own.scan.is_dealt()) {
      // Fixed carriers add up their Totals among themselves, so each needs a piece.
      const bool leaves_totals = carriers.are_fixed && job.needs_totals();
      std::size_t count =
          count_pieces(own.scan.rows, uncut_rows_, job_rows_, carriers, job.needs_totals());
      // Parts could not use the rows of a scan that was begun whole.
      if (own.report.done > 0) count = 1;
      uncut_rows_ -= own.scan.rows;
      try {
        pieces =
            cut_scan(own.scan, leaves_totals ? carriers.count : count, job.options, leaves_totals);
      } catch (const Error& error) {
        if (!total_.failure) total_.failure = std::current_exception();
        fail_scan(next_uncut_, error.what());
        continue;
      }
    }
    for (Scan& piece : pieces) {
      own.pieces.push_back(chores_.size());
      queue_.push_back(chores_.size());
      chores_.push_back({next_uncut_, std::move(piece)});
    }
  }
  return !queue_.empty() && has_work();
}

void Dealer::take_next(Hand& hand) {
  const Chore& chore = chores_[queue_.front()];
  hand.pieces.push_back(chore.piece);
  hand.numbers.push_back(queue_.front());
  hand.parts = chore.parts;
  hand.avoided_host = chore.failed_on;
  hand.dealt_at_seconds = age_.seconds();
  queue_.pop_front();
}

Hand Dealer::deal(std::size_t carriers) {
  std::size_t rows_left = uncut_rows_;
  for (const std::size_t number : queue_) rows_left += chores_[number].piece.rows;
  double room = hand_rows(rows_left, carriers, rows_per_second_);
  Hand hand;
  while (hand.pieces.size() < kMostPiecesAHand && fill_queue({carriers})) {
    const Chore& chore = chores_[queue_.front()];
    room -= static_cast<double>(chore.piece.rows);
    if (!hand.pieces.empty() && (chore.goes_alone || room < 0)) break;
    take_next(hand);
    if (chore.goes_alone) break;
  }
  return hand;
}

std::vector<Hand> Dealer::deal_round(const std::vector<std::string>& hosts) {
  std::vector<Hand> hands(hosts.size());
  std::vector<std::size_t> loads(hosts.size());
  std::optional<bool> is_for_merging;
  for (std::size_t dealt = 0; fill_queue({hosts.size(), true}); ++dealt) {
    const Chore& chore = chores_[queue_.front()];
    const bool merges = chore.parts > 0;
    if (is_for_merging.value_or(merges) != merges || (merges && dealt == hosts.size())) break;
    is_for_merging = merges;
    const auto burden = [&](std::size_t carrier) {
      const bool has_failed_there = !chore.failed_on.empty() && hosts[carrier] == chore.failed_on;
      return std::tuple(hands[carrier].parts > 0, has_failed_there, loads[carrier]);
    };
    const std::size_t carrier =
        std::ranges::min(std::views::iota(std::size_t{0}, hosts.size()), {}, burden);
    loads[carrier] += chore.piece.rows + 1;
    take_next(hands[carrier]);
    if (chore.piece.leaves_totals && queue_.empty()) break;
  }
  return hands;
}

void Dealer::count_carrier(const Hand& hand, const Report& report, const Carrier& carrier) {
  add_up(total_, report);
  if (!total_.failure) total_.failure = report.failure;
  for (const Notice& notice : report.notices) {
    if (notice.kind == Notice::Kind::warning) observer_.notify(notice);
  }
  if (!hand.pieces.empty()) settled_at_seconds_ = age_.seconds();
  if (carrier.name.empty()) total_.device = report.device;
  if (report.seconds <= 0) return;
  if (report.integrated > 0) rows_per_second_ = report.frames_per_second();
  const double begun_at = hand.dealt_at_seconds + report.setup_seconds;
  begun_at_seconds_ = std::min(begun_at, begun_at_seconds_.value_or(begun_at));
  present_[carrier.name] = {report.device, report.threads};
  if (present_.size() >= most_present_.size()) most_present_ = present_;
}

void Dealer::settle(const Hand& hand, const Report& report, const Carrier& carrier) {
  count_carrier(hand, report, carrier);
  for (std::size_t i = 0; i < hand.numbers.size(); ++i)
    record(hand.numbers[i], report.scans.at(i), carrier);
}

void Dealer::record(std::size_t number, const ScanReport& report, const Carrier& carrier) {
  Chore& chore = chores_[number];
  const std::size_t scan = chore.scan;
  Progression& own = scans_[scan];
  if (!own.is_open) return;
  if (report.state == ScanState::failed) {
    if (!carrier.has_other_hosts || !chore.failed_on.empty() || chore.piece.leaves_totals) {
      fail_scan(scan, carrier.name.empty() ? report.error
                                           : fmt::format("{} (on {})", report.error, carrier.name));
      return;
    }
    chore.failed_on = carrier.host;
    retry(number, report.error, 0, true);
    return;
  }
  if (report.state != ScanState::waiting) chore.report = report;
  if (!is_done(report)) {
    if (!has_stopped_) retry(number, "the worker on " + carrier.name + " was stopped", 1, true);
    return;
  }
  const auto is_piece_done = [&](std::size_t piece) {
    const std::optional<ScanReport>& saved = chores_[piece].report;
    return saved && is_done(*saved);
  };
  if (!std::ranges::all_of(own.pieces, is_piece_done)) return;
  if (chore.piece.shard) {
    Chore merge{scan, own.scan, own.pieces.size()};
    merge.piece.rows = 0;
    merge.piece.leaves_totals = chore.piece.leaves_totals;
    merge.goes_alone = true;
    queue_.push_front(chores_.size());
    chores_.push_back(std::move(merge));
    return;
  }
  if (chore.parts > 0) remove_parts(own.scan.output);
  own.report = report_on(own);
  // A surveyed scan had work, even if a carrier that was lost has finished it.
  own.report.state = own.scan.is_dealt() ? ScanState::done : report.state;
  own.is_open = false;
  --open_scans_;
}

void Dealer::take_back(const Hand& hand, const std::string& cause, std::size_t attempts,
                       bool goes_first) {
  // It is not known which of several pieces was at fault, so none of them is blamed.
  if (hand.numbers.size() > 1) attempts = 0;
  for (const std::size_t number : hand.numbers) retry(number, cause, attempts, goes_first);
}

void Dealer::retry(std::size_t number, const std::string& cause, std::size_t attempts,
                   bool goes_first) {
  Chore& chore = chores_[number];
  if (!scans_[chore.scan].is_open) return;
  chore.goes_alone = true;
  chore.lost_attempts += attempts;
  if (chore.lost_attempts < kMostAttempts) {
    queue_.insert(goes_first ? queue_.begin() : queue_.end(), number);
  } else {
    fail_scan(chore.scan, fmt::format("given up after {} attempts; in the last, {}",
                                      chore.lost_attempts, cause));
  }
}

void Dealer::fail_scan(std::size_t scan, const std::string& error) {
  if (!std::exchange(scans_[scan].is_open, false)) return;
  --open_scans_;
  mark_failed(scans_[scan].report, error);
  std::erase_if(queue_, [&](std::size_t number) { return chores_[number].scan == scan; });
}

void Dealer::give_up(const std::string& error) {
  for (std::size_t scan = 0; scan < scans_.size(); ++scan) fail_scan(scan, error);
}

ScanReport Dealer::report_on(const Progression& own) const {
  ScanReport report = waiting_report(own.scan);
  report.frames = 0;
  for (const std::size_t piece : own.pieces) {
    const std::optional<ScanReport>& saved = chores_[piece].report;
    if (!saved) continue;
    add_up(report, *saved);
    report.state = ScanState::unfinished;
  }
  if (report.state == ScanState::waiting) return own.report;
  if (own.scan.is_dealt()) report.frames = own.scan.rows;
  return report;
}

Progress Dealer::progress() const {
  Progress progress;
  for (const Progression& own : scans_) {
    progress.frames += own.report.frames;
    if (!own.is_open) progress.finished += own.report.frames;
    for (const std::size_t piece : own.pieces) {
      const std::optional<ScanReport>& saved = chores_[piece].report;
      if (own.is_open && saved && is_done(*saved)) progress.finished += saved->frames;
    }
  }
  return progress;
}

Report Dealer::report() const {
  Report report = total_;
  report.interrupted = has_stopped_ && open_scans_ > 0;
  for (const Progression& own : scans_)
    report.scans.push_back(own.is_open ? report_on(own) : own.report);
  report.setup_seconds = begun_at_seconds_.value_or(age_.seconds());
  report.seconds = begun_at_seconds_ ? settled_at_seconds_ - *begun_at_seconds_ : 0;
  std::map<std::string, std::size_t> devices;
  for (const auto& [name, equipment] : most_present_) {
    if (!name.empty()) ++devices[equipment.first];
    report.threads += equipment.second;
  }
  for (const auto& [device, count] : devices)
    report.device += fmt::format("{}{} x {}", report.device.empty() ? "" : ", ", count, device);
  return report;
}

}  // namespace ringfold
