// What is slow to set up, and so is kept from scan to scan: the device, the plans and the workers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/machine/energy_meter.hpp"
#include "ringfold/integrate.hpp"
#include "run/device.hpp"
#include "run/worker_pool.hpp"
#include "source/row_source.hpp"

namespace ringfold {

struct Plans {
  std::shared_ptr<const Calibration> calibration;
  bool composite = false;
  /// With a pattern and a grid for each of the settings' outputs.
  Reduction reduction;
  std::vector<OutputGrid> grids;
};

/// For one thread, and for settings that differ in their inputs and their output alone.
class Crew {
 public:
  /// Whether the crew has one job, whose size will be told.
  enum class Workload : std::uint8_t { open_ended, sized };

  /// A GPU opens on another thread, while inputs are examined and plans are made. Only `auto`
  /// waits to be told the size.
  explicit Crew(const Settings& settings, Workload workload = Workload::open_ended);

  /// With the pixels of all the job's frames. Only the first call counts.
  void tell_size(const Settings& settings, double pixels);

  /// Throws if it cannot be used.
  [[nodiscard]] const Device& device();
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] std::size_t threads() const { return threads_; }
  [[nodiscard]] CalibrationCache& calibrations() { return calibrations_; }

  [[nodiscard]] bool has_plans_for(const RowSource& source) const;
  /// New plans end the workers, which must have been drained.
  const Plans& plans_for(const Settings& settings, RowSource& source);

  /// The workers for the present plans. A job of few rows that comes last starts fewer.
  WorkerPool& start(std::optional<std::size_t> last_rows);
  /// Null before `start`.
  [[nodiscard]] WorkerPool* pool() { return pool_.get(); }
  [[nodiscard]] std::size_t batch_frames() const;
  /// That of the present plans.
  [[nodiscard]] Shape frame_shape() const { return plans_ ? plans_->reduction.shape() : Shape{}; }

  /// Opens the energy counters on another thread. Without this, the next two do nothing.
  void watch_energy(const EnergySources& sources = {});
  /// Only the first call counts.
  void begin_energy();
  [[nodiscard]] std::vector<EnergyReading> end_energy();

  // After a drain:

  /// As those of Engine, over all GPUs. The latter is null unless there is exactly one.
  [[nodiscard]] std::vector<PixelSums> take_stack_sums();
  [[nodiscard]] GpuStackSums* gpu_stack_sums();
  /// Sets the device, the threads, the stages' times since the last call, and the limit.
  void fill_in(JobReport& report);

  /// Passes on each text once, however many scans give it.
  void warn(const JobObserver& observer, const std::optional<std::string>& warning);

 private:
  void open_device();
  void open_meter();
  void collect_stage_seconds();

  Topology topology_;
  std::size_t threads_;
  DeviceRequest request_;
  /// Not valid until the device is opened.
  std::shared_future<Device> device_;
  std::optional<EnergySources> energy_sources_;
  std::optional<EnergyMeter> meter_;
  CalibrationCache calibrations_;
  std::optional<Plans> plans_;
  std::vector<std::unique_ptr<Engine>> engines_;
  std::unique_ptr<WorkerPool> pool_;
  StageSeconds stage_seconds_{};
  std::set<std::string> warned_;
};

}  // namespace ringfold
