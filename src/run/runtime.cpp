#include "run/runtime.hpp"

#include <algorithm>
#include <utility>

#include "run/job_size.hpp"

namespace ringfold {
namespace {

/// Receiving and saving must not wait for a core, since the detector drops what is not fetched.
std::size_t workers_beside_receiver(std::size_t cores) {
  constexpr std::size_t kSparedCores = 8;
  constexpr std::size_t kLeastWorkers = 4;
  return cores > kLeastWorkers + kSparedCores ? cores - kSparedCores
                                              : std::min(cores, kLeastWorkers);
}

/// So many copy chunks to a GPU faster than a connection delivers them.
constexpr std::size_t kGpuWorkersBesideReceiver = 2;

}  // namespace

Runtime::Runtime(const Settings& settings, Lifetime lifetime)
    : topology_(detect_topology()),
      threads_(settings.options.threads ? static_cast<std::size_t>(*settings.options.threads)
                                        : topology_.default_workers()),
      request_(settings.device),
      lifetime_(lifetime) {
  if (settings.options.report) energy_sources_.emplace();
  if (lifetime == Lifetime::many_hands || request_.kind != DeviceRequest::Kind::automatic)
    open_device();
}

void Runtime::leave_cores_to_receiver() {
  spares_cores_ = true;
  threads_ = workers_beside_receiver(threads_);
}

void Runtime::open_device() {
  if (device_.valid()) return;
  device_ = std::async(std::launch::async, [request = request_] { return Device(request); });
  open_meter();
}

const Device& Runtime::device() {
  open_device();
  return device_.get();
}

bool Runtime::has_plans_for(const Outline& outline) const {
  return planned_for_ == outline.calibration && is_planned_composite_ == outline.composite;
}

const Reduction& Runtime::plan(ScanSource& source) {
  const Outline& outline = source.outline();
  if (has_plans_for(outline)) return reduction_;
  is_decoded_on_host_ = outline.is_decoded_on_host;
  // All shards of a job must come to the same device, so each goes by the size of the whole.
  const double pixels = static_cast<double>(std::max(job_rows_, outline.whole_rows)) *
                        static_cast<double>(outline.pixels_per_row);
  if (!device_.valid() && !repays_gpu(source.settings(), pixels, outline.is_decoded_on_host))
    request_.kind = DeviceRequest::Kind::cpu;
  open_device();

  collect_stage_seconds();
  pool_.reset();
  engines_.clear();
  planned_for_.reset();
  correlations_.clear();
  reduction_ = source.describe_frames();
  reduction_.stack_stats = source.settings().needs_totals();
  for (const OutputSettings& output : source.settings().outputs) {
    try {
      Plan plan = make_plan(outline.calibration->modules, output.binning, threads_);
      if (const auto& backgrounds = outline.calibration->backgrounds; !backgrounds.empty())
        backgrounds[correlations_.size()].check_bins(plan.axes);
      correlations_.push_back(correlation_of(plan, output, threads_));
      reduction_.patterns.push_back(
          {std::make_shared<const Plan>(std::move(plan)), output.statistic});
    } catch (const Error& error) {
      if (output.name.empty()) throw;
      fail("the output {}: {}", output.name, error.what());
    }
  }
  planned_for_ = outline.calibration;
  is_planned_composite_ = outline.composite;
  return reduction_;
}

void Runtime::complete(ResultDescription& description, const std::string& command) {
  for (std::size_t i = 0; i < description.outputs.size(); ++i) {
    OutputDescription& output = description.outputs[i];
    output.axes = reduction_.patterns[i].plan->axes;
    output.norm = reduction_.patterns[i].plan->bin_normalization;
    output.excess_path = reduction_.patterns[i].plan->excess_path;
    output.correlation = correlations_[i];
    for (double& norm : output.norm) norm *= output.normalization;
  }
  if (reduction_.stack_stats) description.stack_shape = reduction_.shape();
  description.provenance.emplace_back("command", command);
  description.provenance.emplace_back("device", device().description());
  description.fingerprint.set(Fingerprint::Subject::device, device().rounding().flags());
}

WorkerPool& Runtime::start(std::optional<std::size_t> last_rows) {
  if (pool_) return *pool_;
  if (engines_.empty()) engines_ = device().make_engines(reduction_, threads_);
  std::size_t threads = threads_;
  if (last_rows && lifetime_ == Lifetime::one_hand)
    threads = std::clamp<std::size_t>(*last_rows, 1, threads);
  if (spares_cores_ && !is_decoded_on_host_ && !device().pci_addresses().empty())
    threads = std::min(threads, kGpuWorkersBesideReceiver);
  pool_ = std::make_unique<WorkerPool>(device().post_workers(engines_, topology_, threads));
  return *pool_;
}

void Runtime::watch_energy(const EnergySources& sources) {
  energy_sources_ = sources;
  open_meter();
}

void Runtime::open_meter() {
  if (!energy_sources_ || !device_.valid()) return;
  // The meter waits until the GPU has opened, so that NVML does not compete for the driver.
  meter_.emplace([device = device_] { return device.get().pci_addresses(); }, *energy_sources_);
}

void Runtime::begin_energy() {
  if (meter_) meter_->begin();
}

std::vector<EnergyReading> Runtime::end_energy() {
  return meter_ ? meter_->end() : std::vector<EnergyReading>();
}

Totals Runtime::take_totals() {
  if (engines_.empty() || !reduction_.stack_stats) return {};
  Totals totals{reduction_.shape(), engines_.front()->take_stack_sums()};
  for (const auto& engine : std::span(engines_).subspan(1))
    add_stack_sums(totals.pixels, engine->take_stack_sums());
  return totals;
}

GpuStackSums* Runtime::totals_on_gpu() {
  return engines_.size() == 1 ? engines_.front()->gpu_stack_sums() : nullptr;
}

void Runtime::collect_stage_seconds() {
  if (!pool_) return;
  const StageSeconds seconds = pool_->take_stage_seconds();
  for (std::size_t stage = 0; stage < seconds.size(); ++stage) {
    if (seconds.at(stage) > 0)
      stage_times_.stage_seconds[std::string(kStageNames.at(stage))] += seconds.at(stage);
  }
}

void Runtime::fill_in(Report& report) {
  report.device = device().description();
  if (!pool_) return;
  report.threads = pool_->workers();
  collect_stage_seconds();
  add_up(report, std::exchange(stage_times_, {}));
}

}  // namespace ringfold
