#include "run/crew.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include "run/job_report.hpp"
#include "run/job_size.hpp"

namespace ringfold {
namespace {

Plans make_plans(const Settings& settings, RowSource& source, std::size_t threads) {
  Plans plans{source.calibration(), source.composite(), source.describe_frames(), {}};
  plans.reduction.stack_stats = settings.options.stack_stats;
  for (const OutputSettings& output : settings.outputs) {
    try {
      const auto plan = std::make_shared<const Plan>(
          make_plan(plans.calibration->modules, output.binning, threads));
      plans.reduction.patterns.push_back({plan, output.statistic});
      plans.grids.push_back({plan->axes, plan->bin_normalization, output.statistic.has_errors()});
      for (double& norm : plans.grids.back().norm) norm *= output.options.normalization.value_or(1);
    } catch (const Error& error) {
      if (output.name.empty()) throw;
      fail("the output {}: {}", output.name, error.what());
    }
  }
  return plans;
}

}  // namespace

Crew::Crew(const Settings& settings, Workload workload)
    : topology_(detect_topology()),
      threads_(settings.options.threads ? static_cast<std::size_t>(*settings.options.threads)
                                        : topology_.default_workers()),
      request_(settings.device) {
  if (workload != Workload::sized || request_.kind != DeviceRequest::Kind::automatic) open_device();
}

void Crew::open_device() {
  if (device_.valid()) return;
  device_ = std::async(std::launch::async, [request = request_] { return Device(request); });
  open_meter();
}

void Crew::tell_size(const Settings& settings, double pixels) {
  if (!device_.valid() && !repays_gpu(settings, pixels)) request_.kind = DeviceRequest::Kind::cpu;
  open_device();
}

const Device& Crew::device() {
  open_device();
  return device_.get();
}

bool Crew::has_plans_for(const RowSource& source) const {
  return plans_ && plans_->calibration == source.calibration() &&
         plans_->composite == source.composite();
}

const Plans& Crew::plans_for(const Settings& settings, RowSource& source) {
  if (plans_ && has_plans_for(source)) return *plans_;
  collect_stage_seconds();
  pool_.reset();
  engines_.clear();
  plans_.reset();
  return plans_.emplace(make_plans(settings, source, threads_));
}

WorkerPool& Crew::start(std::optional<std::size_t> last_rows) {
  if (pool_) return *pool_;
  if (!plans_) throw std::logic_error("workers need plans");
  const Reduction& reduction = plans_->reduction;
  if (engines_.empty()) engines_ = device().make_engines(reduction, threads_);
  const std::size_t threads = std::clamp<std::size_t>(last_rows.value_or(threads_), 1, threads_);
  pool_ = std::make_unique<WorkerPool>(device().post_workers(engines_, topology_, threads));
  return *pool_;
}

std::size_t Crew::batch_frames() const {
  std::size_t frames = engines_.front()->batch_frames();
  for (const auto& engine : engines_) frames = std::min(frames, engine->batch_frames());
  return frames;
}

void Crew::watch_energy(const EnergySources& sources) {
  energy_sources_ = sources;
  open_meter();
}

void Crew::open_meter() {
  if (!energy_sources_ || !device_.valid()) return;
  // After the GPU has opened, so that NVML does not compete with that for the driver.
  meter_.emplace([device = device_] { return device.get().pci_addresses(); }, *energy_sources_);
}

void Crew::begin_energy() {
  if (meter_) meter_->begin();
}

std::vector<EnergyReading> Crew::end_energy() {
  return meter_ ? meter_->end() : std::vector<EnergyReading>();
}

std::vector<PixelSums> Crew::take_stack_sums() {
  std::vector<PixelSums> sums;
  for (const auto& engine : engines_) {
    if (sums.empty()) {
      sums = engine->take_stack_sums();
    } else {
      add_stack_sums(sums, engine->take_stack_sums());
    }
  }
  return sums;
}

GpuStackSums* Crew::gpu_stack_sums() {
  return engines_.size() == 1 ? engines_.front()->gpu_stack_sums() : nullptr;
}

void Crew::collect_stage_seconds() {
  if (pool_) {
    std::ranges::transform(stage_seconds_, pool_->take_stage_seconds(), stage_seconds_.begin(),
                           std::plus());
  }
}

void Crew::fill_in(JobReport& report) {
  report.device = device().description();
  if (!pool_) return;
  report.threads = pool_->workers();
  collect_stage_seconds();
  const StageSeconds seconds = std::exchange(stage_seconds_, {});
  std::map<std::string, double> by_name;
  for (std::size_t stage = 0; stage < seconds.size(); ++stage) {
    if (seconds.at(stage) > 0) by_name.emplace(kStageNames.at(stage), seconds.at(stage));
  }
  add_stage_seconds(report, by_name);
}

void Crew::warn(const JobObserver& observer, const std::optional<std::string>& warning) {
  if (warning && warned_.insert(*warning).second && observer.on_warning)
    observer.on_warning(*warning);
}

}  // namespace ringfold
