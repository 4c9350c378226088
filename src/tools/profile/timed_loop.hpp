// Repeats a piece of work for a while. Both loops throw Interrupted if the caller's scope says so.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "platform/machine/placement.hpp"
#include "tools/profile/rate.hpp"

namespace ringfold::profile {

/// A step adds the frames and bytes that it has done, and returns false if nothing is left.
using TimedStep = std::function<bool(Rate&)>;

/// Runs the step on this thread, at least once.
Rate time_here(double seconds, const TimedStep& step);

/// Runs steps on a thread in each seat. The clock starts once each thread has made its step with
/// `prepare`, which is given the thread's number.
Rate time_on_threads(const std::vector<Seat>& seats, double seconds,
                     const std::function<TimedStep(std::size_t)>& prepare);

}  // namespace ringfold::profile
