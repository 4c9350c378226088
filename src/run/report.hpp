// The Report of a job or of a piece of one: counts, times and notices.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <type_traits>
#include <vector>

#include "platform/machine/energy.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

struct Notice {
  enum class Kind : std::uint8_t {
    warning,
    /// The job is held up. This is of use only at the time, and not in a later summary.
    wait,
  };

  Kind kind = Kind::warning;
  std::string text;
};

struct Report : JobReport {
  std::vector<Notice> notices;
  std::vector<EnergyReading> energy;
  /// This is the first scan's failure with its type. It does not travel to other processes.
  std::exception_ptr failure;
};

/// Says what becomes of a field when the reports of pieces are added up.
enum class Joining : std::uint8_t { kept, summed };

/// This is the one list of the fields of a ScanReport and of a Report. The report file, MPI's
/// messages, Python's classes and `add_up` all derive from it.
template <class Of, class Visit>
void for_each_field(Visit visit) {
  using enum Joining;
  visit("output", &Of::output, kept);
  visit("frames", &Of::frames, summed);
  visit("done", &Of::done, summed);
  visit("missing", &Of::missing, summed);
  visit("damaged", &Of::damaged, summed);
  visit("faults", &Of::faults, summed);
  if constexpr (std::is_same_v<Of, ScanReport>) {
    visit("input", &Of::input, kept);
    visit("state", &Of::state, kept);
    visit("error", &Of::error, kept);
  } else {
    visit("interrupted", &Of::interrupted, kept);
    visit("integrated", &Of::integrated, summed);
    visit("device", &Of::device, kept);
    visit("threads", &Of::threads, kept);
    visit("setup_seconds", &Of::setup_seconds, kept);
    visit("seconds", &Of::seconds, kept);
    visit("stage_seconds", &Of::stage_seconds, summed);
    visit("limit", &Of::limit, kept);
    visit("energy", &Of::energy, summed);
    visit("notices", &Of::notices, kept);
    visit("scans", &Of::scans, kept);
  }
}

void add_up(ScanReport& total, const ScanReport& more);
/// This also names the stage that has then taken the most time.
void add_up(Report& total, const Report& more);
/// Sets the report's counts to those of its scans together.
void count_scans(Report& report);

/// A scan that has failed has no result, and so no counts.
void mark_failed(ScanReport& scan, const std::string& error);

inline bool is_done(const ScanReport& scan) {
  return scan.state == ScanState::done || scan.state == ScanState::done_earlier;
}

inline bool has_work(const ScanReport& scan) {
  return scan.state == ScanState::waiting || scan.state == ScanState::unfinished;
}

}  // namespace ringfold
