// Plans and engines for frames in memory.
#include <nanobind/ndarray.h>
#include <nanobind/stl/unique_ptr.h>

#include <memory>

#include "binding.hpp"
#include "request.hpp"
#include "result_record.hpp"
#include "run/array_plan.hpp"

namespace ringfold::python {
namespace {

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using SparseColumns =
    std::tuple<std::size_t, Vector<std::int64_t>, Vector<std::int64_t>, Vector<double>>;

template <class T>
std::span<const T> span_of(const Vector<T>& vector) {
  return {vector.data(), vector.size()};
}

/// `device` is null for frames on the host.
FetchBytes fetcher(gpu::ArrayDevice* device, gpu::StreamHandle stream) {
  if (device == nullptr) return nullptr;
  return [=](const void* source, ByteSpan target) { device->fetch(source, target, stream); };
}

std::unique_ptr<ArrayPlan> make_array_plan(const Settings& settings, const FrameArray& frames,
                                           gpu::ArrayDevice* device, gpu::StreamHandle stream,
                                           bool all_sums,
                                           const std::optional<SparseColumns>& columns) {
  std::optional<WeightMatrix> weights;
  if (columns) {
    const auto& [bins, first_entry, entry_bins, values] = *columns;
    weights = {bins, span_of(first_entry), span_of(entry_bins), span_of(values)};
  }
  std::unique_ptr<ArrayPlan> plan;
  without_gil([&] {
    plan =
        std::make_unique<ArrayPlan>(settings, frames, fetcher(device, stream), all_sums, weights);
  });
  return plan;
}

auto list_axes(const ArrayPlan& plan) {
  std::vector<std::tuple<std::string, NumpyArray, NumpyArray>> axes;
  for (const Axis& axis : plan.pattern().plan->axes)
    axes.emplace_back(axis.unit.name, numpy_array(axis.centres), numpy_array(axis.edges));
  return axes;
}

/// Returns the correlation, if there is one, and the record that a Result is exported with.
std::pair<std::optional<NumpyArray>, Facts> describe_plan(const ArrayPlan& plan) {
  const ResultDescription& description = plan.description();
  if (description.outputs.empty()) return {std::nullopt, nb::borrow<Facts>(nb::dict())};
  const OutputDescription& output = description.outputs.front();
  nb::dict record = own_record(output);
  record.update(shared_record(description));
  const auto& [lags, values] = output.correlation;
  if (lags == 0) return {std::nullopt, nb::borrow<Facts>(record)};
  return {numpy_array(values, PixelType::float64, {output.bins(), lags}),
          nb::borrow<Facts>(record)};
}

/// An address of 0 leaves that result out.
ArrayTask make_task(const ArrayPlan& plan, const FrameArray& frames,
                    const std::optional<FrameArray>& variances, std::uintptr_t intensity,
                    std::uintptr_t errors, std::uintptr_t sums) {
  ArrayTask task{frames, variances, pointer_at<float>(intensity), pointer_at<float>(errors),
                 pointer_at<float>(sums)};
  plan.check(task);
  return task;
}

template <class Make>
auto make_without_gil(Make make) {
  decltype(make()) made;
  without_gil([&] { made = make(); });
  return made;
}

std::optional<std::string> integrate(const ArrayPlan& plan, const ArrayEngine& engine,
                                     const ArrayTask& task) {
  return make_without_gil([&] {
    return plan.integrate(
        task, [&](const ArrayTask& own) { return engine.integrate(own); }, nullptr);
  });
}

/// It waits for the stream only if the frames' negative values have to be looked at.
void enqueue(const ArrayPlan& plan, const gpu::ResidentEngine& engine, const ArrayTask& task,
             gpu::ArrayDevice& device, gpu::StreamHandle stream) {
  const auto run_task = [&](const ArrayTask& own) -> std::uint32_t {
    if (plan.needs_suspects(own.frames.type)) return engine.run(own, stream);
    engine.enqueue(own, stream);
    return 0;
  };
  without_gil([&] { plan.integrate(task, run_task, fetcher(&device, stream)); });
}

}  // namespace

void bind_integrator(nb::module_& module) {
  const nb::class_<ArrayTask> task(module, "Task");
  const nb::class_<ArrayEngine> engine(module, "Engine");
  const nb::class_<gpu::ResidentEngine, ArrayEngine> gpu_engine(module, "GpuEngine");

  nb::class_<ArrayPlan>(module, "Plan")
      .def_prop_ro("has_errors",
                   [](const ArrayPlan& plan) { return plan.pattern().statistic.has_errors(); })
      .def_prop_ro("warnings", &ArrayPlan::warnings)
      .def("list_axes", list_axes)
      .def("describe", describe_plan)
      .def("task", make_task)
      .def("integrate", integrate)
      .def("enqueue", enqueue)
      .def("cpu_engine",
           [](const ArrayPlan& plan) {
             return make_without_gil([&] { return plan.make_cpu_engine(); });
           })
      .def("gpu_engine", [](const ArrayPlan& plan, gpu::ArrayDevice& device) {
        return make_without_gil([&] { return plan.make_gpu_engine(device); });
      });
  nb::class_<Settings>(module, "Settings")
      .def("__init__",
           [](Settings* self, const Request& request) {
             new (self) Settings(read_array_settings(request.options, request.attachments));
           })
      .def("plan", make_array_plan, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg().none());
  module.def("parse_device", [](const std::string& device, const std::string& simd) {
    const DeviceRequest request = parse_device_request(device, simd);
    return std::pair(std::string(name_of(request.kind)), request.cuda_devices);
  });
}

}  // namespace ringfold::python
