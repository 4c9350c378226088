#include "tools/profile/timed_loop.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <utility>

#include "platform/interruption.hpp"
#include "platform/stopwatch.hpp"

namespace ringfold::profile {
namespace {

template <class T>
void wait_or_be_interrupted(const std::future<T>& future) {
  constexpr std::chrono::milliseconds kPatience{50};
  while (future.wait_for(kPatience) != std::future_status::ready) check_interruption();
}

}  // namespace

Rate time_here(double seconds, const TimedStep& step) {
  Rate rate{.threads = 1};
  const Stopwatch watch;
  while (step(rate) && watch.seconds() < seconds) check_interruption();
  rate.seconds = watch.seconds();
  return rate;
}

Rate time_on_threads(const std::vector<Seat>& seats, double seconds,
                     const std::function<TimedStep(std::size_t)>& prepare) {
  std::atomic<bool> abandoned = false;
  const auto work = [&](std::size_t number, std::promise<void> prepared,
                        const std::shared_future<Stopwatch>& start) {
    take_seat(seats[number]);
    // A promise that is dropped wakes its waiter too, so a failure here holds nobody up.
    std::promise<void> own = std::move(prepared);
    const TimedStep step = prepare(number);
    own.set_value();
    const Stopwatch watch = start.get();
    Rate rate;
    for (bool more = true; more && !abandoned;) more = step(rate) && watch.seconds() < seconds;
    rate.seconds = watch.seconds();
    return rate;
  };

  std::vector<std::future<Rate>> shares;
  // This comes after the threads, so that an exception breaks it before they are waited for.
  std::promise<Stopwatch> start;
  const std::shared_future<Stopwatch> started = start.get_future();
  Rate total{.threads = seats.size()};
  try {
    std::vector<std::future<void>> preparations;
    for (std::size_t number = 0; number < seats.size(); ++number) {
      std::promise<void> prepared;
      preparations.push_back(prepared.get_future());
      shares.push_back(std::async(std::launch::async, work, number, std::move(prepared), started));
    }
    for (const auto& preparation : preparations) wait_or_be_interrupted(preparation);
    start.set_value({});
    for (std::future<Rate>& share : shares) {
      wait_or_be_interrupted(share);
      const Rate rate = share.get();
      total.frames += rate.frames;
      total.bytes += rate.bytes;
      total.seconds = std::max(total.seconds, rate.seconds);
    }
  } catch (...) {
    abandoned = true;
    throw;
  }
  return total;
}

}  // namespace ringfold::profile
