// Gives the series of a detector's stream their turns in the loop.
#pragma once

#include <string>

#include "job/scan_list.hpp"
#include "run/observer.hpp"

namespace ringfold {

struct Reception {
  Report report;
  /// If frames could not be saved, this says so. The job has then failed, although it has results.
  std::string saving_failure;
};

/// With a folder as the output, it goes on until the observer stops it.
Reception receive(const ScanList& list, Observer& observer);

}  // namespace ringfold
