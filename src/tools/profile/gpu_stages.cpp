#include "tools/profile/gpu_stages.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "engine/gpu/tuning.hpp"
#include "engine/gpu/uploader.hpp"
#include "tools/profile/timed_loop.hpp"

namespace ringfold::profile {
namespace {

/// Returns the sums of the frames that came through whole, since those of the others are
/// unspecified.
Bytes sound_sums(const gpu::Launch& launch, const gpu::BatchOutput& output) {
  const std::size_t count = output.sums.size() / launch.frames;
  Bytes sums;
  for (std::size_t frame = 0; frame < launch.frames; ++frame) {
    if ((launch.sent_frames >> frame & 1) == 0 || output.flags[frame].bad_block_complement != 0)
      continue;
    const ByteView own = view_bytes(output.sums.subspan(frame * count, count));
    sums.insert(sums.end(), own.begin(), own.end());
  }
  return sums;
}

/// A queue keeps an upload for each batch in flight, so one that sends nothing runs on the old one.
void launch_again(gpu::Queue& queue, const gpu::Launch& launch) {
  queue.begin(0);
  queue.launch(launch);
}

}  // namespace

GpuStages::GpuStages(std::vector<std::unique_ptr<gpu::Backend>> backends,
                     const Reduction& reduction, std::size_t batch_frames, std::vector<Seat> seats)
    : backends_(std::move(backends)),
      reduction_(reduction),
      batch_frames_(batch_frames),
      seats_(std::move(seats)) {
  const auto layouts = gpu::make_pattern_layouts(reduction_, seats_.size());
  for (const auto& backend : backends_) backend->load(reduction_, layouts);
}

std::shared_ptr<gpu::Queue> GpuStages::make_queue(std::size_t number) const {
  return backends_[number % backends_.size()]->make_queue(batch_frames_);
}

Rate GpuStages::measure_kernels(const std::vector<Batch>& batches, double seconds) const {
  std::atomic<bool> repeatable = true;
  const Rate rate = time_on_threads(seats_, seconds, [&](std::size_t number) -> TimedStep {
    const std::shared_ptr<gpu::Queue> queue = make_queue(number);
    StageClock clock;
    gpu::Uploader uploader(*queue, clock);
    gpu::Launch launch;
    Bytes sums;
    for (std::size_t i = 0; i < gpu::kBatchesInFlight; ++i) {
      Batch batch = batches[number];
      launch = uploader.upload(batch, reduction_.frame_values());
      queue->launch(launch);
      sums = sound_sums(launch, queue->collect());
    }
    launch_again(*queue, launch);
    if (sound_sums(launch, queue->collect()) != sums) repeatable = false;

    const std::size_t frames = sums.size() / sizeof(float) / reduction_.sums_per_frame();
    return [queue, launch, frames](Rate& own) {
      for (std::size_t i = 0; i < gpu::kBatchesInFlight; ++i) launch_again(*queue, launch);
      for (std::size_t i = 0; i < gpu::kBatchesInFlight; ++i) queue->collect();
      own.frames += static_cast<double>(gpu::kBatchesInFlight * frames);
      return true;
    };
  });
  return repeatable ? rate : not_measured("this device does not keep frames between batches");
}

Rate GpuStages::measure_link(double bytes_per_frame, double seconds) const {
  constexpr std::size_t kPiecesPerStep = 16;
  constexpr std::size_t kStepBytes = kPiecesPerStep * gpu::kPieceBytes;
  Rate rate = time_on_threads(seats_, seconds, [&](std::size_t number) -> TimedStep {
    const std::shared_ptr<gpu::Queue> queue = make_queue(number);
    const auto send = [queue](bool fills) {
      queue->begin(kStepBytes);
      for (std::size_t i = 0; i < kPiecesPerStep; ++i) {
        const ByteSpan piece = queue->next_piece();
        if (fills) std::ranges::fill(piece, 1);
        queue->send_piece(piece.size());
      }
    };
    // This leaves as many pieces under way when the clock starts as there are when it stops.
    send(true);
    return [send](Rate& own) {
      send(false);
      own.bytes += kStepBytes;
      return true;
    };
  });
  rate.frames = rate.bytes / bytes_per_frame;
  return rate;
}

}  // namespace ringfold::profile
