#include "progress_display.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "run/summary.hpp"

namespace ringfold::app {
namespace {

constexpr double kBarIntervalS = 0.2;
/// Lines start often and grow rare, so that a long job's log stays short.
constexpr double kFirstLineIntervalS = 2;
constexpr double kLongestLineIntervalS = 60;
constexpr const char* kEraseLine = "\r\x1b[K";

void print(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

std::string describe(const Progress& progress) {
  std::string text = fmt::format("{}/{} frames", progress.finished, progress.frames);
  if (progress.frames_per_second <= 0) return text;
  const auto left_s = static_cast<std::size_t>(
      static_cast<double>(progress.frames - progress.finished) / progress.frames_per_second);
  return fmt::format("{}, {} frames/s, {}:{:02}:{:02} left", text,
                     format_rate(progress.frames_per_second), left_s / 3600, left_s / 60 % 60,
                     left_s % 60);
}

}  // namespace

void print_line(const std::string& line) { print(line + "\n"); }

ProgressDisplay::ProgressDisplay()
    : on_terminal_(::isatty(STDERR_FILENO) != 0),
      interval_s_(on_terminal_ ? kBarIntervalS : kFirstLineIntervalS) {}

void ProgressDisplay::update(const Progress& progress) {
  if (since_shown_.seconds() < interval_s_ && (bar_shown_ || !on_terminal_)) return;
  since_shown_.lap();
  if (!on_terminal_) {
    print_line(describe(progress));
    interval_s_ = std::min(2 * interval_s_, kLongestLineIntervalS);
    return;
  }
  constexpr std::size_t kBarWidth = 20;
  const std::string filled(
      kBarWidth * progress.finished / std::max<std::size_t>(progress.frames, 1), '#');
  print(fmt::format("{}[{:<{}}] {}", kEraseLine, filled, kBarWidth, describe(progress)));
  bar_shown_ = true;
}

void ProgressDisplay::clear() {
  if (bar_shown_) print(kEraseLine);
  bar_shown_ = false;
}

}  // namespace ringfold::app
