// A job's outcome in words, the same from every command and from Python.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ringfold/integrate.hpp"

namespace ringfold {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kFramesLost = 3;
/// The signal's number is added to this.
inline constexpr int kInterrupted = 128;

/// Gives three digits, or all those before the point.
std::string format_rate(double frames_per_second);

/// Says how many frames were lost, and then lists the faults on a line each.
template <class Counts>
std::string describe_losses(const Counts& counts,
                            std::string_view in_their_place = "their rows hold NaN");

/// Lists the lost frames and the failed scans. The text is empty if there are none.
std::string describe_problems(const JobReport& report);
std::string closing_line(const JobReport& report);

/// Says what a program prints when its job has ended, and how it exits.
struct Outcome {
  /// A dry run prints this on standard output.
  std::string listing;
  /// These lines go to standard error.
  std::vector<std::string> messages;
  int exit_code = kSuccess;
};

Outcome outcome_of(const JobReport& report, bool dry_run, bool quiet);

}  // namespace ringfold
