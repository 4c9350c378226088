// Chooses who encodes. A device that was named is used or refused; only `auto` decides.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/chunk_encoder.hpp"
#include "run/device.hpp"

namespace ringfold {

/// Refuses the devices that have no encoder.
DeviceRequest parse_encoder_request(const std::string& device);

/// Applies the rule of `auto` to a job with that many bytes of pixels.
bool gpu_encodes_faster(std::size_t pixel_bytes, std::size_t workers);

struct Encoders {
  /// Each worker has one.
  std::vector<std::unique_ptr<ChunkEncoder>> each;
  /// This is a name such as "cpu" or "cuda:0 (NVIDIA H200)".
  std::string device;
  /// Says why `auto` passed over a GPU that it would have taken.
  std::optional<std::string> warning{};
};

Encoders open_encoders(const DeviceRequest& request, const EncoderLayout& layout,
                       std::size_t frames, std::size_t workers);

}  // namespace ringfold
