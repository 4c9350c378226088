// A job's outcome in words, the same from every command and from Python.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ringfold/integrate.hpp"

namespace ringfold {

/// Three digits, or all those before the point.
std::string format_rate(double frames_per_second);

/// How many frames were lost, and then the faults, a line each.
std::string describe_losses(const ScanReport& scan,
                            std::string_view in_their_place = "their rows hold NaN");

/// The lost frames and the failed scans, without a last newline. Empty if there are none.
std::string describe_problems(const JobReport& report);

/// For a dry run: a line for each scan, and one for all.
std::string describe_work(const JobReport& report);

std::string describe_interruption(const JobReport& report);
std::string closing_line(const JobReport& report);

enum class Verdict : std::uint8_t { whole, partly_lost, failed };
Verdict verdict_on(const JobReport& report);

}  // namespace ringfold
