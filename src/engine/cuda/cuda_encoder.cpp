#include "engine/cuda/cuda_encoder.hpp"

#include <algorithm>

#include "codec/byte_order.hpp"
#include "engine/cuda/encode.hpp"
#include "engine/cuda/resources.hpp"

namespace ringfold::cuda {
namespace {

/// On either side of the link, one buffer holds first the frames and then their blocks, because
/// pinning is slow. The host adds each chunk's header and its last, plain elements.
class CudaEncoder final : public ChunkEncoder {
 public:
  CudaEncoder(int device, const EncoderLayout& layout)
      : device_(device),
        blocks_(make_block_layout(layout.element_bytes, layout.frame_elements, 0)),
        frame_bytes_(layout.frame_bytes()),
        stride_bytes_(round_up(frame_bytes_, kEncoderFrameAlignment)) {
    const std::size_t most_blocks = std::max<std::size_t>(layout.most_frames * blocks_.blocks(), 1);
    const std::size_t buffer_bytes = layout.most_frames * stride_bytes_ +
                                     most_blocks * (kEncodedBlockRoomBytes - kUsualBlockBytes);
    const DeviceScope scope(device_);
    stream_ = make_stream();
    finished_ = make_event();
    host_bytes_ = allocate_pinned<std::uint8_t>(buffer_bytes);
    host_ends_ = allocate_pinned<std::uint32_t>(most_blocks);
    device_bytes_ = allocate_on_device<std::uint8_t>(buffer_bytes);
    device_ends_ = allocate_on_device<std::uint32_t>(most_blocks);
    scratch_ = allocate_on_device<std::uint8_t>(most_blocks * kEncodedBlockRoomBytes);
  }

  ByteSpan pixels(std::size_t frame) override {
    return {host_bytes_.get() + frame * stride_bytes_, frame_bytes_};
  }

  std::vector<Bytes> encode(std::size_t frames) override {
    std::vector<Bytes> leftovers;
    leftovers.reserve(frames);
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const ByteView leftover = pixels(frame).last(blocks_.leftover_bytes());
      leftovers.emplace_back(leftover.begin(), leftover.end());
    }
    const std::size_t blocks = blocks_.blocks();
    if (frames * blocks > 0) encode_blocks(frames);

    std::vector<Bytes> chunks(frames);
    std::size_t start = 0;
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const std::size_t end = blocks > 0 ? host_ends_.get()[(frame + 1) * blocks - 1] : 0;
      chunks[frame] = make_chunk({host_bytes_.get() + start, end - start}, leftovers[frame]);
      start = end;
    }
    return chunks;
  }

 private:
  void encode_blocks(std::size_t frames) {
    const DeviceScope scope(device_);
    check(cudaMemcpyAsync(device_bytes_.get(), host_bytes_.get(), frames * stride_bytes_,
                          cudaMemcpyHostToDevice, stream_.get()),
          "send frames");
    const DeviceEncoding encoding{device_bytes_.get(),
                                  stride_bytes_,
                                  static_cast<std::uint32_t>(frames),
                                  static_cast<std::uint32_t>(blocks_.shuffled_elements()),
                                  static_cast<std::uint32_t>(blocks_.blocks()),
                                  scratch_.get(),
                                  device_ends_.get()};
    check(enqueue_encode(encoding, blocks_.element_bytes, stream_.get()), "start the encoder");
    const std::size_t blocks = frames * blocks_.blocks();
    fetch(host_ends_.get(), device_ends_.get(), blocks * sizeof(std::uint32_t));
    fetch(host_bytes_.get(), device_bytes_.get(), host_ends_.get()[blocks - 1]);
  }

  void fetch(void* to, const void* from, std::size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_.get()), "fetch chunks");
    check(cudaEventRecord(finished_.get(), stream_.get()), "record an event");
    check(cudaEventSynchronize(finished_.get()), "encode frames");
  }

  [[nodiscard]] Bytes make_chunk(ByteView blocks, ByteView leftover) const {
    Bytes chunk(kChunkHeaderBytes + blocks.size() + leftover.size());
    store_big_endian<std::uint64_t>(frame_bytes_, chunk.data());
    store_big_endian<std::uint32_t>(kUsualBlockBytes, chunk.data() + 8);
    std::ranges::copy(leftover, std::ranges::copy(blocks, chunk.data() + kChunkHeaderBytes).out);
    return chunk;
  }

  int device_;
  BlockLayout blocks_;
  std::size_t frame_bytes_;
  std::size_t stride_bytes_;
  Stream stream_;
  Event finished_;
  PinnedArray<std::uint8_t> host_bytes_;
  PinnedArray<std::uint32_t> host_ends_;
  DeviceArray<std::uint8_t> device_bytes_;
  DeviceArray<std::uint32_t> device_ends_;
  DeviceArray<std::uint8_t> scratch_;
};

}  // namespace

std::unique_ptr<ChunkEncoder> make_encoder(int device, const EncoderLayout& layout) {
  return std::make_unique<CudaEncoder>(device, layout);
}

}  // namespace ringfold::cuda
