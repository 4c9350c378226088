// Repeats a piece of work for a while. Both loops throw Interrupted if the caller's scope says so.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "platform/machine/placement.hpp"
#include "tools/profile/rate.hpp"

namespace ringfold::profile {

/// Adds the frames and bytes that it has done. False if there is nothing left.
using TimedStep = std::function<bool(Rate&)>;

/// On this thread, and at least once.
Rate time_here(double seconds, const TimedStep& step);

/// On a thread in each seat. The clock starts once each has made its step with `prepare`, which is
/// given the thread's number.
Rate time_on_threads(const std::vector<Seat>& seats, double seconds,
                     const std::function<TimedStep(std::size_t)>& prepare);

}  // namespace ringfold::profile
