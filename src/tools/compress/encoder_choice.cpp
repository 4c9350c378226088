#include "tools/compress/encoder_choice.hpp"

#include <algorithm>
#include <utility>

#include "engine/cuda/cuda_backend.hpp"
#include "engine/cuda/cuda_encoder.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"
#include "tools/compress/tuning.hpp"

namespace ringfold {

DeviceRequest parse_encoder_request(const std::string& device) {
  constexpr std::string_view kNumbered = "cuda:";
  const bool numbered = device.starts_with(kNumbered) &&
                        parse_number<int>(device.substr(kNumbered.size())).value_or(-1) >= 0;
  if (!numbered && device != "auto" && device != "cpu" && device != "cuda") {
    fail<UsageError>("--device '{}' cannot compress; choose from auto, cpu, cuda, cuda:NUMBER",
                     device);
  }
  return parse_device_request(device, "auto");
}

bool gpu_encodes_faster(std::size_t pixel_bytes, std::size_t workers) {
  return workers <= compress_tuning::kMostWorkersHelpedByGpu &&
         pixel_bytes / workers >= compress_tuning::kLeastGpuBytesPerWorker;
}

Encoders open_encoders(const DeviceRequest& request, const EncoderLayout& layout,
                       std::size_t frames, std::size_t workers) {
  const auto make_all = [&](std::string device, const auto& make) {
    Encoders encoders{std::vector<std::unique_ptr<ChunkEncoder>>(workers), std::move(device)};
    std::ranges::generate(encoders.each, make);
    return encoders;
  };
  const bool named = request.kind == DeviceRequest::Kind::cuda;
  const bool gpu_pays = request.kind == DeviceRequest::Kind::automatic &&
                        gpu_encodes_faster(frames * layout.frame_bytes(), workers);
  const cuda::Survey survey = gpu_pays ? cuda::survey_devices() : cuda::Survey{};
  std::optional<std::string> warning;
  if (survey.driver_is_unusable) warning = "CUDA cannot be used, so the CPU is: " + survey.obstacle;
  if (named || !survey.devices.empty()) {
    const int number = request.first_gpu();
    const std::string gpu = describe_gpu(number);
    try {
      // That shows whether this build has kernels for it.
      cuda::open_backend(number);
      return make_all(gpu, [&] { return cuda::make_encoder(number, layout); });
    } catch (const Error& error) {
      if (named) fail("{} cannot be used: {}", gpu, error.what());
      warning = fmt::format("{} cannot be used, so the CPU is: {}", gpu, error.what());
    }
  }
  Encoders encoders = make_all("cpu", [&] { return make_cpu_encoder(layout); });
  encoders.warning = std::move(warning);
  return encoders;
}

}  // namespace ringfold
