// A job that dask's workers share. experiment/campaign.hpp says how.
#include "run/campaign.hpp"

#include "engine/cuda/cuda_backend.hpp"
#include "reports.hpp"
#include "request.hpp"

namespace ringfold::python {
namespace {

nb::dict piece_to_dict(const WorkPiece& piece) {
  nb::dict facts;
  facts["name"] = piece.name;
  facts["inputs"] = piece.inputs;
  facts["output"] = piece.output;
  facts["fingerprint"] = piece.fingerprint;
  facts["shard"] =
      piece.shard ? nb::cast(std::pair(piece.shard->index, piece.shard->count)) : nb::none();
  facts["rows"] = piece.rows;
  return facts;
}

WorkPiece piece_of(const nb::dict& facts) {
  const auto text = [&](const char* name) { return nb::cast<std::string>(facts[name]); };
  WorkPiece piece{text("name"),   nb::cast<std::vector<std::string>>(facts["inputs"]),
                  text("output"), text("fingerprint"),
                  std::nullopt,   nb::cast<std::size_t>(facts["rows"])};
  if (!facts["shard"].is_none()) {
    const auto [index, count] = nb::cast<std::pair<std::size_t, std::size_t>>(facts["shard"]);
    piece.shard = {index, count};
  }
  return piece;
}

/// For one thread at a time.
class PieceRunner {
 public:
  explicit PieceRunner(const Request& request)
      : settings_(in_hdf5_turn([&] { return read_settings(request.options); })), crew_(settings_) {}

  /// Throws if it cannot be used. The warning says why `auto` passed over a GPU.
  std::pair<std::string, std::optional<std::string>> device() {
    return in_hdf5_turn(
        [&] { return std::pair(crew_.device().description(), crew_.device().warning()); });
  }

  /// `should_stop` is told how many of the pieces' rows are finished.
  nb::dict run(const std::vector<nb::dict>& given, double patience_seconds,
               const std::string& command, const nb::callable& should_stop) {
    std::vector<WorkPiece> pieces;
    pieces.reserve(given.size());
    for (const nb::dict& piece : given) pieces.push_back(piece_of(piece));
    NativeCall call;
    std::vector<std::string> warnings;
    JobObserver observer;
    observer.command = command;
    observer.on_warning = [&](const std::string& text) { warnings.push_back(text); };
    std::size_t finished = 0;
    observer.on_progress = [&](const Progress& progress) { finished = progress.finished; };
    bool stopped = false;
    observer.should_stop = [&, since_asked = Stopwatch()]() mutable {
      // It is called for every batch, and the GIL may be busy.
      constexpr double kIntervalSeconds = 0.5;
      if (since_asked.seconds() > kIntervalSeconds) {
        call.call_back([&] { stopped = nb::cast<bool>(should_stop(finished)); });
        since_asked.lap();
      }
      return stopped || call.should_stop();
    };
    JobReport report;
    call.run([&] {
      const auto turn = take_hdf5_turn();
      report = run_pieces(crew_, settings_, pieces, patience_seconds, observer).report;
    });
    nb::dict facts = to_dict(report);
    facts["warnings"] = warnings;
    return facts;
  }

 private:
  Settings settings_;
  Crew crew_;
};

nb::dict describe_campaign(const Campaign& campaign) {
  const JobOptions& options = campaign.list().settings().options;
  nb::dict facts;
  facts["scans"] = campaign.scans().size();
  facts["to_folder"] = campaign.list().to_folder();
  facts["dry_run"] = options.dry_run;
  facts["stack_stats"] = options.stack_stats;
  facts["device"] = options.device;
  facts["simd"] = options.simd;
  facts["threads"] = options.threads;
  return facts;
}

nb::dict merge(const std::string& output, std::size_t count, double patience_seconds) {
  std::vector<std::string> warnings;
  JobObserver observer;
  observer.on_warning = [&](const std::string& text) { warnings.push_back(text); };
  nb::dict facts = to_dict(in_hdf5_turn(
      [&] { return merge_patiently(merge_of(output, count), patience_seconds, observer); }));
  facts["warnings"] = warnings;
  return facts;
}

}  // namespace

void bind_campaign(nb::module_& module) {
  nb::class_<Campaign>(module, "Campaign")
      .def("__init__",
           [](Campaign* self, const Request& request) {
             in_hdf5_turn([&] { return new (self) Campaign(read_settings(request.options)); });
           })
      .def("describe", describe_campaign)
      .def("take_warnings", &Campaign::take_warnings)
      .def("survey",
           [](Campaign& campaign, std::size_t scan, double patience_seconds) {
             return to_dict(in_hdf5_turn([&] { return campaign.survey(scan, patience_seconds); }));
           })
      .def("cut",
           [](Campaign& campaign, std::size_t scan, std::size_t count) {
             nb::list pieces;
             for (const WorkPiece& piece : in_hdf5_turn([&] { return campaign.cut(scan, count); }))
               pieces.append(piece_to_dict(piece));
             return pieces;
           })
      .def("conclude", [](const Campaign& campaign, const nb::dict& facts) {
        const JobReport report = job_report_of(facts);
        std::vector<std::string> warnings;
        JobObserver observer;
        observer.on_warning = [&](const std::string& text) { warnings.push_back(text); };
        nb::dict concluded =
            to_dict(in_hdf5_turn([&] { return campaign.conclude(report, observer); }));
        concluded["warnings"] = warnings;
        return concluded;
      });
  nb::class_<PieceRunner>(module, "PieceRunner")
      .def(nb::init<const Request&>())
      .def("device", &PieceRunner::device)
      .def("run", &PieceRunner::run);
  module.def("add_up_pieces", [](const std::vector<nb::dict>& given, const nb::dict& facts) {
    std::vector<ScanReport> pieces;
    pieces.reserve(given.size());
    for (const nb::dict& piece : given) pieces.push_back(scan_report_of(piece));
    ScanReport scan = scan_report_of(facts);
    add_up_pieces(pieces, scan);
    return to_dict(scan);
  });
  module.def("merge_parts", merge);
  module.def("remove_parts", remove_parts, nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "count_gpus", [] { return cuda::survey_devices().devices.size(); },
      nb::call_guard<nb::gil_scoped_release>());
  module.def("instruction_sets", instruction_sets);
  module.def(
      "try_auto_device",
      [] {
        const Device device(parse_device_request("auto", "auto"));
        return std::pair(kind_of_device(device.description()), device.warning());
      },
      nb::call_guard<nb::gil_scoped_release>());
  module.def("count_threads", [] { return detect_topology().default_workers(); });
  module.attr("patience_seconds") = kDefaultPatienceSeconds;
}

}  // namespace ringfold::python
