#include "engine/opencl/stack_sums.hpp"

namespace ringfold::opencl {
namespace {

constexpr std::string_view kAction = "add up the stack";

/// As in stack_sums.cl.
struct IntegerSums {
  std::int64_t sum;
  std::uint64_t squares_low;
  std::int64_t largest;
  std::uint32_t squares_high;
  std::uint32_t count;
};

/// Exactly, in parts of 32 bits.
PixelSums widen(const IntegerSums& exact) {
  constexpr std::uint32_t kLowHalf = 0xFFFFFFFF;
  PixelSums sums{{}, {}, static_cast<double>(exact.largest), exact.count};
  sums.sum.add(0x1p32 * static_cast<double>(exact.sum >> 32));
  sums.sum.add(static_cast<double>(exact.sum & kLowHalf));
  sums.squares.add(0x1p64 * exact.squares_high);
  sums.squares.add(0x1p32 * static_cast<double>(exact.squares_low >> 32));
  sums.squares.add(static_cast<double>(exact.squares_low & kLowHalf));
  return sums;
}

}  // namespace

StackSums::StackSums(const Context& context, const Programs& programs, const Reduction& reduction)
    : reduction_(reduction),
      pixels_(reduction.shape().pixels()),
      program_(programs.stack_sums()),
      sums_(context.allocate(size_bytes())),
      transfers_(context) {
  clear();
}

std::size_t StackSums::size_bytes() const { return pixels_ * sizeof(IntegerSums); }

void StackSums::clear() {
  last_turn_.reset();
  transfers_.clear(sums_.get(), size_bytes());
  check(api().clFinish(transfers_.handle()), kAction);
}

void StackSums::add_on_host(PixelType type, const ValueLimits& limits, ByteView pixels) {
  if (is_counter(type)) return;
  std::unique_lock lock(mutex_);
  cpu::StackSums& sums = on_host_ ? *on_host_ : on_host_.emplace(pixels_);
  lock.unlock();
  sums.add(type, pixels, reduction_.invalid_pixels.within(limits));
}

void StackSums::enqueue(PixelType type, const DeviceBatch& batch, std::uint64_t sent_frames,
                        Commands& commands) {
  if (!is_counter(type)) return;
  const Kernel& kernel = commands.kernel(program_, "add_frames");
  const std::scoped_lock lock(mutex_);
  if (last_turn_) commands.follow(last_turn_);
  last_turn_ = commands.run(kernel, {pixels_}, batch.frames, batch.format, cl_ulong{sent_frames},
                            batch.flags, static_cast<cl_uint>(pixels_), sums_.get());
  commands.submit();
}

std::vector<PixelSums> StackSums::take() {
  std::vector<PixelSums> sums = on_host_ ? on_host_->take() : std::vector<PixelSums>(pixels_);
  if (!last_turn_) return sums;
  wait_for(last_turn_, kAction);
  Buffer<IntegerSums> exact(pixels_);
  check(api().clEnqueueReadBuffer(transfers_.handle(), sums_.get(), CL_TRUE, 0, size_bytes(),
                                  exact.data(), 0, nullptr, nullptr),
        kAction);
  clear();
  for (std::size_t pixel = 0; pixel < pixels_; ++pixel) sums[pixel].add(widen(exact[pixel]));
  return sums;
}

}  // namespace ringfold::opencl
