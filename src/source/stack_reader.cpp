#include "source/stack_reader.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "input/input_names.hpp"
#include "platform/arithmetic.hpp"
#include "platform/fail.hpp"
#include "platform/interruption.hpp"
#include "platform/parallel.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kMostLocatedFrames = 1024;
constexpr std::size_t kMostLocatedBytes = std::size_t{256} << 20;
/// Each decoder keeps buffers on the GPU for this many pixels.
constexpr std::size_t kGpuBatchPixels = std::size_t{16} << 20;
constexpr std::size_t kMostGpuBatchFrames = 64;
constexpr std::size_t kMostGpuDecoders = 8;

void refuse_fault(const Frame& frame) {
  if (const Fault* fault = frame.fault()) {
    fail("{}: {}: {}", frame.place(), fault->status == FrameStatus::missing ? "missing" : "damaged",
         fault->reason);
  }
}

}  // namespace

StackReader::StackReader(const std::vector<std::string>& inputs, std::optional<std::size_t> channel,
                         std::size_t threads)
    : frames_(expand_inputs(inputs), {.channel = channel, .marks_pixels = false}),
      threads_(threads) {
  if (frames_.size() == 0) fail("{}: holds no frames", frames_.inputs().front().title());
  for (std::size_t index = 0; index < frames_.size(); ++index) {
    check_interruption();
    if (const FrameSurvey survey = frames_.survey(index); !survey.fault) {
      type_ = survey.type;
      return;
    }
  }
  refuse_fault(frames_.frame(0));
}

std::vector<Frame> StackReader::locate(std::span<const std::size_t> indices) {
  const std::size_t most_files = descriptor_limit() / 4;
  std::vector<Frame> located;
  std::set<const File*> files;
  std::size_t held_bytes = 0;
  for (const std::size_t index : indices.first(std::min(indices.size(), kMostLocatedFrames))) {
    check_interruption();
    if (index >= frames_.size())
      fail<UsageError>("there is no frame {} among {}", index, frames_.size());
    const Frame& frame = located.emplace_back(frames_.frame(index));
    refuse_fault(frame);
    if (frame.type != type_) {
      fail("{}: its pixels are {}, but those of the stack's first frame are {}", frame.place(),
           name_of(frame.type), name_of(type_));
    }
    files.insert(frame.files.begin(), frame.files.end());
    if (const auto* loader = std::get_if<PixelLoader>(&frame.content))
      held_bytes += loader->held_bytes;
    if (files.size() >= most_files || held_bytes >= kMostLocatedBytes) break;
  }
  return located;
}

void StackReader::read_batches(std::span<const std::size_t> indices, std::uint8_t* target,
                               std::size_t batch_frames, std::size_t threads,
                               const Decode& decode) {
  const std::size_t frame_bytes = frames_.shape().pixels() * pixel_bytes(type_);
  while (!indices.empty()) {
    std::vector<Frame> located = locate(indices);
    parallel_for(divide_up(located.size(), batch_frames), threads, [&](std::size_t number) {
      const std::size_t first = number * batch_frames;
      Batch batch{type_, {}};
      std::ranges::move(
          std::span(located).subspan(first, std::min(batch_frames, located.size() - first)),
          std::back_inserter(batch.frames));
      decode(batch, target + first * frame_bytes);
      std::ranges::for_each(batch.frames, refuse_fault);
    });
    indices = indices.subspan(located.size());
    target += located.size() * frame_bytes;
  }
}

void StackReader::read(std::span<const std::size_t> indices, std::uint8_t* target) {
  const std::size_t frame_bytes = frames_.shape().pixels() * pixel_bytes(type_);
  read_batches(indices, target, 1, threads_, [&](Batch& batch, std::uint8_t* pixels) {
    load_pixels(batch.frames.front(), {pixels, frame_bytes});
  });
}

void StackReader::read_on_gpu(std::span<const std::size_t> indices, std::uint8_t* target,
                              gpu::ArrayDevice& device) {
  const std::size_t pixels = frames_.shape().pixels();
  const std::size_t batch_frames =
      std::clamp<std::size_t>(kGpuBatchPixels / pixels, 1, kMostGpuBatchFrames);
  read_batches(indices, target, batch_frames, std::min(threads_, kMostGpuDecoders),
               [&](Batch& batch, std::uint8_t* place) {
                 std::unique_lock lock(decoders_mutex_);
                 auto idle = decoders_.extract(&device);
                 lock.unlock();
                 auto decoder =
                     idle ? std::move(idle.mapped()) : device.make_decoder(pixels, batch_frames);
                 decoder->decode(batch, place);
                 lock.lock();
                 decoders_.emplace(&device, std::move(decoder));
               });
}

}  // namespace ringfold
