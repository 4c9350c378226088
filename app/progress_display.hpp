// Progress on standard error: a bar on a terminal, occasional lines anywhere else.
#pragma once

#include <string>

#include "platform/stopwatch.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold::app {

/// Never fails: a closed standard error must not end a job.
void print_line(const std::string& line);

class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { clear(); }

  void update(const Progress& progress);
  /// Removes the bar, so that a message can be printed.
  void clear();

 private:
  bool on_terminal_;
  bool bar_shown_ = false;
  double interval_s_;
  Stopwatch since_shown_;
};

}  // namespace ringfold::app
