#include "platform/machine/energy_meter.hpp"

#include <chrono>
#include <memory>
#include <utility>

#include "platform/machine/energy_counter.hpp"
#include "platform/stopwatch.hpp"
#include "ringfold/error.hpp"

namespace ringfold {
namespace {

/// A RAPL counter takes minutes to wrap around.
constexpr std::chrono::seconds kPollInterval{5};

/// A counter that fails leaves the reason in its reading, and is not asked again.
class WatchedCounter {
 public:
  template <class Open>
  WatchedCounter(bool of_gpu, std::string name, Open open)
      : reading_{of_gpu, std::move(name), 0, 0, ""} {
    attempt([&] {
      counter_ = open();
      reading_.note = counter_->includes();
    });
  }

  void begin() {
    if (counter_) attempt([&] { first_joules_ = counter_->joules(); });
    watch_.lap();
  }

  void poll() {
    if (!counter_) return;
    attempt([&] {
      reading_.joules = counter_->joules() - first_joules_;
      reading_.seconds = watch_.seconds();
    });
  }

  [[nodiscard]] const EnergyReading& reading() const { return reading_; }

 private:
  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const Error& error) {
      counter_.reset();
      reading_ = {reading_.of_gpu, reading_.counter, 0, 0, error.what()};
    }
  }

  EnergyReading reading_;
  std::unique_ptr<EnergyCounter> counter_;
  double first_joules_ = 0;
  Stopwatch watch_;
};

std::vector<WatchedCounter> open_counters(const std::vector<std::string>& gpu_addresses,
                                          const EnergySources& sources) {
  std::vector<WatchedCounter> counters;
  counters.emplace_back(false, "cpu", [&] { return open_rapl(sources.powercap_folder); });
  for (const std::string& address : gpu_addresses)
    counters.emplace_back(true, address, [&] { return open_nvml(sources.nvml_library, address); });
  return counters;
}

}  // namespace

EnergyMeter::EnergyMeter(std::function<std::vector<std::string>()> gpu_addresses,
                         EnergySources sources) {
  std::promise<void> watching;
  watching_ = watching.get_future();
  auto watch = [gpu_addresses = std::move(gpu_addresses), sources = std::move(sources),
                begin = begin_.get_future(),
                end = end_.get_future()](std::promise<void> started) mutable {
    std::vector<WatchedCounter> counters = open_counters(gpu_addresses(), sources);
    std::vector<EnergyReading> readings;
    if (!begin.get()) return readings;
    for (WatchedCounter& counter : counters) counter.begin();
    started.set_value();
    for (bool ended = false; !ended;) {
      ended = end.wait_for(kPollInterval) == std::future_status::ready;
      for (WatchedCounter& counter : counters) counter.poll();
    }
    for (const WatchedCounter& counter : counters) readings.push_back(counter.reading());
    return readings;
  };
  readings_ = std::async(std::launch::async, std::move(watch), std::move(watching));
}

// NOLINTNEXTLINE(bugprone-exception-escape): each promise is set once.
EnergyMeter::~EnergyMeter() { stop(); }

void EnergyMeter::begin() {
  if (!ended_ && !std::exchange(begun_, true)) begin_.set_value(true);
}

void EnergyMeter::begin_and_wait() {
  begin();
  watching_.wait();
}

void EnergyMeter::stop() {
  if (std::exchange(ended_, true)) return;
  if (!begun_) begin_.set_value(false);
  end_.set_value();
}

std::vector<EnergyReading> EnergyMeter::end() {
  stop();
  return begun_ && readings_.valid() ? readings_.get() : std::vector<EnergyReading>();
}

}  // namespace ringfold
