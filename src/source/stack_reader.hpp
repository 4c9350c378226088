// Decodes chosen frames of any input into an array, on the host or on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/gpu/array_device.hpp"
#include "input/frame_set.hpp"

namespace ringfold {

/// One thread at a time may use it. A frame that is missing or damaged is an error.
class StackReader {
 public:
  StackReader(const std::vector<std::string>& inputs, std::optional<std::size_t> channel,
              std::size_t threads);

  [[nodiscard]] const FrameSet& frames() const { return frames_; }
  /// Returns the type of the first frame that is there.
  [[nodiscard]] PixelType type() const { return type_; }

  /// `target` takes the frames one after the other.
  void read(std::span<const std::size_t> indices, std::uint8_t* target);
  void read_on_gpu(std::span<const std::size_t> indices, std::uint8_t* target,
                   gpu::ArrayDevice& device);

 private:
  using Decode = std::function<void(Batch& batch, std::uint8_t* target)>;

  void read_batches(std::span<const std::size_t> indices, std::uint8_t* target,
                    std::size_t batch_frames, std::size_t threads, const Decode& decode);
  /// Locates as many of the first frames as may be open, or held in memory, at once.
  std::vector<Frame> locate(std::span<const std::size_t> indices);

  FrameSet frames_;
  PixelType type_ = PixelType::uint8;
  std::size_t threads_;
  /// No thread is using these decoders. They are kept because they are slow to make.
  std::multimap<gpu::ArrayDevice*, std::unique_ptr<gpu::Decoder>> decoders_;
  std::mutex decoders_mutex_;
};

}  // namespace ringfold
