// The Dealer and a carrier's Runtime, for a job that dask's workers share.
#include "run/dealer.hpp"

#include <nanobind/stl/function.h>

#include "binding.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "request.hpp"
#include "run/job.hpp"
#include "run/report_json.hpp"
#include "source/rehearsals.hpp"

namespace ringfold::python {
namespace {

/// Holds a Dealer with all that it refers to. Only one thread at a time may use it.
struct Dealing {
  explicit Dealing(const Request& request)
      : settings(read_settings(request.options, request.attachments)) {
    dealer.look_for_sharing();
  }

  Settings settings;
  Observer observer;
  ScanList list{settings};
  Dealer dealer{list, observer};
};

/// Only one thread at a time may use it.
class HandRunner {
 public:
  explicit HandRunner(const Request& request)
      : settings_(
            in_hdf5_turn([&] { return read_settings(request.options, request.attachments); })),
        runtime_(settings_) {
    // This throws if the device cannot be used.
    without_gil([&] { static_cast<void>(runtime_.device()); });
  }

  /// `should_stop` is told how many of the hand's rows are finished.
  Report run(const Hand& hand, double patience_seconds, const std::string& command,
             const std::function<bool(std::size_t)>& should_stop) {
    NativeCall call;
    JobObserver caller;
    caller.command = command;
    std::size_t finished = 0;
    caller.on_progress = [&](const Progress& progress) { finished = progress.finished; };
    bool stopped = false;
    caller.should_stop = [&, since_asked = Stopwatch()]() mutable {
      // It is called for every batch, and the GIL may be busy.
      constexpr double kIntervalSeconds = 0.5;
      if (since_asked.seconds() > kIntervalSeconds) {
        call.call_back([&] { stopped = should_stop(finished); });
        since_asked.lap();
      }
      return stopped || call.should_stop();
    };
    Observer observer(caller);
    Report report;
    call.run([&] {
      const hdf5::Turn turn;
      report = integrate_pieces(runtime_, settings_, hand, patience_seconds, observer);
    });
    return report;
  }

 private:
  Settings settings_;
  Runtime runtime_;
};

Facts describe_dealing(const Dealing& own) {
  const JobOptions& options = own.settings.options;
  nb::dict facts;
  facts["to_folder"] = own.list.to_folder();
  facts["dry_run"] = options.dry_run;
  facts["device"] = options.device;
  facts["simd"] = options.simd;
  facts["threads"] = options.threads;
  return facts;
}

std::vector<std::string> take_warnings(Dealing& own) {
  std::vector<std::string> texts;
  for (Notice& notice : own.observer.take_notices()) texts.push_back(std::move(notice.text));
  return texts;
}

void bind_dealing(nb::module_& module) {
  nb::class_<Dealing>(module, "Dealer")
      .def("__init__",
           [](Dealing* self, const Request& request) {
             in_hdf5_turn([&] {
               rehearse_job(request.options, request.attachments);
               return new (self) Dealing(request);
             });
           })
      .def("describe", describe_dealing)
      .def("take_warnings", take_warnings)
      .def("survey",
           [](Dealing& own, double seconds) { in_hdf5_turn([&] { own.dealer.survey(seconds); }); })
      .def("has_work", [](const Dealing& own) { return own.dealer.has_work(); })
      .def("deal",
           [](Dealing& own, std::size_t carriers) {
             const Hand hand = in_hdf5_turn([&] { return own.dealer.deal(carriers); });
             return hand.pieces.empty() ? std::nullopt : std::optional(hand);
           })
      .def("settle",
           [](Dealing& own, const Hand& hand, const Report& report, const std::string& name,
              const std::string& host, bool has_other_hosts) {
             without_gil([&] { own.dealer.settle(hand, report, {name, host, has_other_hosts}); });
           })
      .def("take_back",
           [](Dealing& own, const Hand& hand, const std::string& cause, std::size_t attempts,
              bool goes_first) { own.dealer.take_back(hand, cause, attempts, goes_first); })
      .def("dismiss", [](Dealing& own, const std::string& name) { own.dealer.dismiss(name); })
      .def("stop", [](Dealing& own) { own.dealer.stop(); })
      .def("give_up", [](Dealing& own, const std::string& error) { own.dealer.give_up(error); })
      .def("progress",
           [](const Dealing& own) {
             const Progress progress = own.dealer.progress();
             return std::pair(progress.finished, progress.frames);
           })
      .def("conclude", [](Dealing& own) {
        return in_hdf5_turn([&] { return conclude(own.list, own.dealer.report(), own.observer); });
      });
}

}  // namespace

void bind_dealer(nb::module_& module) {
  nb::class_<Hand> hand(module, "Hand");
  make_picklable(hand);
  hand.def_ro("parts", &Hand::parts)
      .def_ro("avoided_host", &Hand::avoided_host)
      .def_prop_ro("outputs", [](const Hand& own) {
        std::vector<std::string> outputs;
        outputs.reserve(own.pieces.size());
        for (const Scan& piece : own.pieces) outputs.push_back(piece.output);
        return outputs;
      });
  bind_dealing(module);
  nb::class_<HandRunner>(module, "HandRunner")
      .def(nb::init<const Request&>())
      .def("run", &HandRunner::run);
  module.def("merge_pieces", [](const std::string& output, std::size_t parts, double seconds) {
    return in_hdf5_turn([&] { return merge_pieces(output, parts, seconds); });
  });
  const nb::call_guard<nb::gil_scoped_release> no_gil;
  module.def("count_gpus", [] { return cuda::survey_devices().devices.size(); }, no_gil);
  module.def("instruction_sets", instruction_sets);
  module.def(
      "try_auto_device",
      [] {
        const Device device(DeviceRequest{});
        return std::tuple(std::string(name_of(device.rounding().kind)), device.rounding().model,
                          device.warning());
      },
      no_gil);
  module.def("count_threads", [] { return detect_topology().default_workers(); });
  module.attr("patience_seconds") = kDefaultPatienceSeconds;
}

}  // namespace ringfold::python
