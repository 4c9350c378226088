#include "run/array_plan.hpp"

#include <algorithm>
#include <utility>

#include "engine/cpu/cpu_array_engine.hpp"
#include "job/calibration.hpp"
#include "job/provenance.hpp"
#include "job/side_images.hpp"
#include "platform/fail.hpp"
#include "platform/machine/topology.hpp"
#include "run/row_loop.hpp"
#include "screening/blank_gaps.hpp"

namespace ringfold {
namespace {

constexpr const char* kFramesName = "the array";

std::string describe_suspects(std::uint32_t suspects, PixelType type) {
  std::string values = (suspects & kSuspectNegative) != 0 ? "negative values" : "";
  if ((suspects & kSuspectMaximum) != 0)
    values +=
        fmt::format("{}the highest values of {}", values.empty() ? "" : " and ", name_of(type));
  return values +
         " were taken as counts, as in pyFAI; if they mark bad pixels, give a mask or a dummy";
}

/// The caller's arrays take the place of a Result.
struct ArrayResult {
  const ArrayTask& whole;
  std::vector<FrameStatus> status;
  std::uint32_t suspects = 0;

  static bool has_failed() { return false; }
};

/// The caller's thread takes the place of a WorkerPool. No thread then lives between calls, so a
/// plan survives a fork, and the work on a GPU can go on the caller's stream.
struct CallingThread {
  const Pattern& pattern;
  const RunTask& run_task;

  template <class KeepGoing>
  bool feed(const Batch& batch, ArrayResult& result, const KeepGoing& /*keep_going*/) const {
    if (!batch.array) return false;
    const ArrayRows& rows = *batch.array;
    const auto first_of = [&](float* values, std::size_t row_length) {
      return values != nullptr ? values + rows.first_row * row_length : nullptr;
    };
    const ArrayTask& whole = result.whole;
    result.suspects =
        run_task({rows.frames, rows.variances, first_of(whole.intensity, pattern.plan->bins),
                  first_of(whole.errors, pattern.plan->bins),
                  first_of(whole.sums, pattern.sum_count()), batch.limits});
    std::ranges::fill(
        std::span(result.status).subspan(rows.first_row, rows.frames.frames()),
        (result.suspects & kSuspectNegative) != 0 ? FrameStatus::pending : FrameStatus::done);
    return true;
  }
};

}  // namespace

Settings read_array_settings(JobOptions options, Attachments attachments) {
  options.inputs = {kFramesName};
  attachments.spare_output = kFramesName;
  const bool with_each_call = options.error_model == "variance" && !options.variance;
  if (with_each_call) options.variance = kFramesName;
  Settings settings = read_settings(std::move(options), std::move(attachments));
  if (with_each_call) settings.modules.front().files.variance.reset();
  return settings;
}

ArrayPlan::ArrayPlan(const Settings& settings, const FrameArray& frames, const FetchBytes& fetch,
                     bool all_sums, const std::optional<WeightMatrix>& weights)
    : scaling_{settings.options.normalization.value_or(1),
               static_cast<float>(settings.options.empty.value_or(0)), !weights},
      simd_(settings.device.simd),
      threads_(settings.options.threads ? static_cast<std::size_t>(*settings.options.threads)
                                        : detect_topology().default_workers()) {
  const Shape shape = frames.shape();
  check_frame_shape(shape, kFramesName);
  const ModuleSettings& own = settings.modules.front();
  const OutputSettings& output = settings.outputs.front();
  Findings findings{{}, settings.warnings};
  const bool looks = !weights && !settings.attachments.as_pyfai;
  const FrameSample sample = looks ? sample_array(frames, fetch) : FrameSample{};
  FrameFacts facts{kFramesName, shape};
  if (looks && looks_for_blank_gaps(settings, own)) facts.mask = find_blank_gaps(sample.frames, {});
  const Module module = calibrate(settings, own, facts, findings);
  if (!sample.frames.empty() && !settings.options.no_geometry_check)
    check_orientation(settings, own, module, findings, sample, kFramesName);
  if (const auto& name = own.files.variance) {
    const Image image =
        read_single_image(settings.attachments.image(*name), "variance", findings.links);
    if (image.shape != shape)
      fail("{}: the variance is {}, but the frames are {}", *name, to_string(image.shape),
           to_string(shape));
    reduction_.variance_image = variance_image(image, *name);
  }
  reduction_.invalid_pixels = own.invalid_pixels;
  // Weights are for any numbers, and not only for those of a detector.
  if (weights && !settings.options.negatives)
    reduction_.invalid_pixels.negatives = Negatives::signal;
  reduction_.patterns = {
      {std::make_shared<const Plan>(weights ? plan_of_weights(*weights, shape, module.corrections,
                                                              settings.attachments.as_pyfai)
                                            : make_plan({&module, 1}, output.binning, threads_)),
       output.statistic}};
  reduction_.patterns.front().statistic.all_sums = all_sums;
  pixels_.invalid = reduction_.invalid_pixels;
  pixels_.masked = module.corrections.masked;
  warnings_ = std::move(findings.warnings);
  if (looks) describe(settings, module);
}

void ArrayPlan::describe(const Settings& settings, const Module& module) {
  description_ = describe_job(settings, {{module}, {{}}, {}, {}});
  OutputDescription& output = description_.outputs.front();
  output.norm = pattern().plan->bin_normalization;
  output.correlation = correlation_of(*pattern().plan, settings.outputs.front(), threads_);
}

std::unique_ptr<ArrayEngine> ArrayPlan::make_cpu_engine() const {
  return make_cpu_array_engine(reduction_, scaling_, cpu::choose_kernels(simd_), threads_);
}

std::unique_ptr<gpu::ResidentEngine> ArrayPlan::make_gpu_engine(gpu::ArrayDevice& device) const {
  return device.make_engine(reduction_, scaling_, threads_);
}

std::optional<std::string> ArrayPlan::integrate(const ArrayTask& task, const RunTask& run_task,
                                                const FetchBytes& fetch) const {
  ArraySource source({task.frames, task.variances}, pixels_, fetch);
  ArrayResult result{task, std::vector<FrameStatus>(task.frames.frames())};
  const CallingThread caller{pattern(), run_task};
  run_rows(source, {result.status}, caller, result, nullptr);
  if (result.suspects == 0 || pixels_.watches(task.frames.type)) return std::nullopt;
  return describe_suspects(result.suspects, task.frames.type);
}

void ArrayPlan::check(const ArrayTask& task) const {
  if (task.frames.shape() != reduction_.shape()) {
    fail<UsageError>("the frames are {}, but the plan is for {}", to_string(task.frames.shape()),
                     to_string(reduction_.shape()));
  }
  const bool uses_variance = pattern().statistic.error_model == ErrorModel::variance;
  if (!task.variances) {
    if (uses_variance && !reduction_.variance_image)
      fail<UsageError>("--error-model variance needs --variance");
    return;
  }
  if (!uses_variance) fail<UsageError>("--variance needs --error-model variance");
  if (task.variances->type != PixelType::float32 || task.variances->lengths != task.frames.lengths)
    fail<UsageError>("the variance must be float32, in the shape of the frames");
}

}  // namespace ringfold
