// The Runtime keeps what is slow to set up from scan to scan: device, plans, workers and buffers.
#pragma once

#include <cstddef>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/machine/energy_meter.hpp"
#include "result/product.hpp"
#include "run/device.hpp"
#include "run/report.hpp"
#include "source/scan_source.hpp"

namespace ringfold {

/// It is for one thread, and for scans whose settings differ in their inputs and output alone.
class Runtime {
 public:
  enum class Lifetime : bool { many_hands, one_hand };

  /// A GPU opens on another thread, while inputs are examined and plans are made. For one hand,
  /// `auto` first waits to see whether the job is large enough to repay that.
  explicit Runtime(const Settings& settings, Lifetime lifetime = Lifetime::many_hands);
  /// Gives the rows of all the job's scans, including those of other shards.
  void expect_rows(std::size_t rows) { job_rows_ = rows; }
  /// Call it before the first plan.
  void leave_cores_to_receiver();

  /// Throws if the device cannot be used.
  [[nodiscard]] const Device& device();
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] std::size_t threads() const { return threads_; }
  [[nodiscard]] CalibrationCache& calibrations() { return calibrations_; }
  [[nodiscard]] SpareBuffers& spare_buffers() { return spare_buffers_; }

  [[nodiscard]] bool has_plans_for(const Outline& outline) const;
  /// New plans end the workers, which must have been drained.
  const Reduction& plan(ScanSource& source);
  /// Adds the bins of the present plans and the device to what a source has described.
  void complete(ResultDescription& description, const std::string& command);

  /// Returns the workers for the present plans. If only `last_rows` are left, fewer may start.
  WorkerPool& start(std::optional<std::size_t> last_rows);
  /// Returns null before `start`.
  [[nodiscard]] WorkerPool* pool() { return pool_.get(); }

  /// Opens the energy counters on another thread. A job with --report does so by itself.
  void watch_energy(const EnergySources& sources = {});
  /// Only the first call counts.
  void begin_energy();
  [[nodiscard]] std::vector<EnergyReading> end_energy();

  // The workers must have been drained before these calls.

  /// Returns the sums of all engines since the last call.
  Totals take_totals();
  /// Returns null unless there is exactly one engine, and that is on a GPU.
  [[nodiscard]] GpuStackSums* totals_on_gpu();
  /// Sets the device and the threads, and adds the stages' times since the last call.
  void fill_in(Report& report);

 private:
  void open_device();
  void open_meter();
  void collect_stage_seconds();

  Topology topology_;
  std::size_t threads_;
  DeviceRequest request_;
  Lifetime lifetime_;
  bool spares_cores_ = false;
  bool is_decoded_on_host_ = false;
  std::size_t job_rows_ = 0;
  /// This is not valid until the device is being opened.
  std::shared_future<Device> device_;
  std::optional<EnergySources> energy_sources_;
  std::optional<EnergyMeter> meter_;
  CalibrationCache calibrations_;
  SpareBuffers spare_buffers_;
  /// The present plans were made for this calibration, which is null while there are none.
  std::shared_ptr<const Calibration> planned_for_;
  bool is_planned_composite_ = false;
  Reduction reduction_;
  std::vector<Correlation> correlations_;
  std::vector<std::unique_ptr<Engine>> engines_;
  std::unique_ptr<WorkerPool> pool_;
  Report stage_times_;
};

}  // namespace ringfold
