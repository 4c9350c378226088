#include "tools/compress/compress.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "input/input_watch.hpp"
#include "job/protection.hpp"
#include "platform/arithmetic.hpp"
#include "platform/interruption.hpp"
#include "platform/limits.hpp"
#include "platform/machine/topology.hpp"
#include "platform/stopwatch.hpp"
#include "result/output_file.hpp"
#include "ringfold/version.hpp"
#include "run/report_json.hpp"
#include "source/file_rows.hpp"
#include "tools/compress/encoder_choice.hpp"
#include "tools/compress/repacker.hpp"
#include "tools/compress/tuning.hpp"

namespace ringfold {
namespace {

std::size_t allowed_threads(const CompressOptions& options) {
  if (!options.threads) return detect_topology().default_workers();
  if (*options.threads < 1 || *options.threads > limits::kThreads)
    fail<UsageError>("--threads is {}, but must be from 1 to {}", *options.threads,
                     limits::kThreads);
  return static_cast<std::size_t>(*options.threads);
}

EncoderLayout layout_for(const FrameSource& source, std::size_t threads) {
  EncoderLayout layout{pixel_bytes(source.type()), source.inputs().shape().pixels(), 1};
  layout.most_frames = std::clamp<std::size_t>(
      compress_tuning::kBatchBytes / layout.frame_bytes(), 1,
      std::min(compress_tuning::kMostBatchFrames, divide_up(source.rows(), threads)));
  return layout;
}

StackWriter::Record provenance(const CompressOptions& options, const FrameSource& source,
                               const JobReport& job, const std::string& command) {
  const auto number = [](std::size_t count) { return static_cast<std::int64_t>(count); };
  std::vector<std::string> names;
  std::vector<std::int64_t> counts;
  for (const Input& input : source.inputs().inputs()) {
    names.push_back(full_name(input));
    counts.push_back(number(input.frames()));
  }
  StackWriter::Record record{{"program", std::string("ringfold")},
                             {"version", std::string(version())},
                             {"command", command},
                             {"device", job.device},
                             {"input_files", std::move(names)},
                             {"input_frames", std::move(counts)},
                             {"first_frame", number(source.selection().frame_of(0))}};
  if (const auto step = source.selection().step()) record.emplace_back("frame_step", number(*step));
  if (options.frames) record.emplace_back("frames", *options.frames);
  if (options.channel) record.emplace_back("channel", number(*options.channel));
  if (!job.faults.empty()) record.emplace_back("faults", job.faults);
  return record;
}

/// The file has room for one set, so the narrowest stands for all.
ValueLimits common_limits(const FrameSet& frames) {
  ValueLimits common;
  for (const Input& input : frames.inputs()) common.narrow(input.facts->limits);
  return common;
}

/// Names the longest stage of the busier side, which is either the HDF5 thread or the workers.
std::string limit_of(JobReport job) {
  auto& seconds = job.stage_seconds;
  const auto longer = [&](const char* one, const char* other) {
    return seconds[one] > seconds[other] ? one : other;
  };
  const double worker_seconds =
      (seconds["reading"] + seconds["encoding"]) / static_cast<double>(job.threads);
  return worker_seconds > seconds["listing"] + seconds["writing"] ? longer("reading", "encoding")
                                                                  : longer("listing", "writing");
}

nlohmann::ordered_json as_json(const CompressReport& report) {
  nlohmann::ordered_json json = report_as_json({report.job, {}, {}, {}});
  json.erase("integrated");
  json["pixel_bytes"] = report.pixel_bytes;
  json["file_bytes"] = report.file_bytes;
  return json;
}

void write_file(const CompressOptions& options, const JobObserver& observer,
                CompressReport& report) {
  Stopwatch watch;
  JobReport& job = report.job;
  const auto warn = [&](const std::string& warning) {
    if (observer.on_warning) observer.on_warning(warning);
  };
  if (options.output.empty()) fail<UsageError>("--output must name a file");
  const DeviceRequest device = parse_encoder_request(options.device);
  const std::size_t threads = allowed_threads(options);
  FrameSource source(options);
  std::ranges::for_each(source.warnings(), warn);
  protect_files(source.files(), {options.output}, options.report);
  OutputFile output(options.output, OutputKind::compressed_stack);
  InputWatch inputs;
  inputs.add(source.inputs().links());
  if (!options.overwrite) output.check_absent();
  if (options.report) check_report_path(*options.report);

  const EncoderLayout layout = layout_for(source, threads);
  job.frames = source.rows();
  job.threads = std::min(threads, divide_up(job.frames, layout.most_frames));
  Encoders encoders = open_encoders(device, layout, job.frames, job.threads);
  if (encoders.warning) warn(*encoders.warning);
  job.device = encoders.device;
  EncoderPool pool(std::move(encoders.each));
  job.setup_seconds = watch.lap();

  Stopwatch finishing;
  output.create_partial(options.overwrite, [&](const std::string& path, const File& /*file*/) {
    StackWriter writer(path, source.scan_shape(), source.inputs().shape(), source.type());
    Repacker(source, pool, layout.most_frames, report).run(writer, path, observer);
    finishing.lap();
    inputs.check_unchanged();
    writer.write_detector(source.inputs().mask(), common_limits(source.inputs()));
    writer.write_process("compression", provenance(options, source, job, observer.command));
    writer.close();
  });
  report.file_bytes = output.partial().size_bytes();
  output.publish(options.overwrite);
  job.stage_seconds["writing"] += finishing.seconds();
  job.seconds = watch.seconds();
  job.limit = limit_of(job);
}

}  // namespace

CompressReport compress(const CompressOptions& options, const JobObserver& observer) {
  CompressReport report;
  report.job.output = options.output;
  try {
    const InterruptionScope scope(observer.should_stop);
    write_file(options, observer, report);
  } catch (const Interrupted&) {
    report.job.interrupted = true;
    // The report's path may not have been checked against the inputs yet.
    if (report.job.frames == 0) return report;
  }
  if (options.report) write_report(*options.report, as_json(report));
  return report;
}

}  // namespace ringfold
