#include "run/array_plan.hpp"

#include <utility>

#include "engine/cpu/cpu_array_engine.hpp"
#include "job/calibration.hpp"
#include "job/side_images.hpp"
#include "platform/fail.hpp"
#include "platform/machine/topology.hpp"
#include "screening/blank_gaps.hpp"

namespace ringfold {
namespace {

constexpr const char* kFramesName = "the array";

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
    check_orientation(settings, own, module, sample, kFramesName);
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
      {std::make_shared<const Plan>(weights ? plan_of_weights(*weights, shape, module.corrections)
                                            : make_plan({&module, 1}, output.binning, threads_)),
       output.statistic}};
  reduction_.patterns.front().statistic.all_sums = all_sums;
  screen_ = std::make_unique<ArrayScreen>(reduction_.invalid_pixels, module.corrections.masked,
                                          pattern().plan->bins, pattern().sum_count());
  warnings_ = std::move(findings.warnings);
}

std::unique_ptr<ArrayEngine> ArrayPlan::make_cpu_engine() const {
  return make_cpu_array_engine(reduction_, scaling_, cpu::choose_kernels(simd_), threads_);
}

std::unique_ptr<gpu::ResidentEngine> ArrayPlan::make_gpu_engine(gpu::ArrayDevice& device) const {
  return device.make_engine(reduction_, scaling_, threads_);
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
