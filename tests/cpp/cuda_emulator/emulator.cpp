#include <ucontext.h>

#include <array>
#include <new>
#include <stdexcept>
#include <vector>

#include "cuda_runtime.h"

namespace cuda_emulator {
namespace {

constexpr std::align_val_t kDeviceAlignment{256};

struct Fiber {
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(std::size_t{32} << 10);
  bool finished = false;
  /// The width of the barrier at which it waits, or 0.
  unsigned waiting = 0;
  /// Shuffles use the two in turn, so that each needs only one barrier.
  std::array<std::uint64_t, 2> offered{};
  unsigned shuffles = 0;
};

struct Block {
  ucontext_t scheduler{};
  std::vector<Fiber> fibers;
  const std::function<void()>* kernel = nullptr;
  bool voted_yes = false;
};

Block& block() {
  thread_local Block state;
  return state;
}

void run_thread() {
  (*block().kernel)();
  block().fibers[threadIdx.x].finished = true;
}

void prepare(Fiber& fiber) {
  fiber.finished = false;
  fiber.waiting = fiber.shuffles = 0;
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  fiber.context.uc_link = &block().scheduler;
  makecontext(&fiber.context, run_thread, 0);
}

/// Opens each barrier that all of its threads have reached. False if there is none.
bool open_barriers(unsigned threads) {
  bool opened = false;
  for (unsigned first = 0; first < threads; first += 32) {
    Fiber* begin = &block().fibers[first];
    const unsigned width = begin->waiting;
    if (width == 0 || first % width != 0) continue;
    Fiber* end = begin + std::min(width, threads - first);
    if (!std::all_of(begin, end, [&](const Fiber& fiber) { return fiber.waiting == width; }))
      continue;
    std::for_each(begin, end, [](Fiber& fiber) { fiber.waiting = 0; });
    opened = true;
  }
  return opened;
}

/// A missing barrier gives a wrong result in one of the two orders.
void run_block(unsigned threads, bool backwards) {
  std::vector<Fiber>& fibers = block().fibers;
  for (unsigned thread = 0; thread < threads; ++thread) prepare(fibers[thread]);
  do {
    for (unsigned turn = 0; turn < threads; ++turn) {
      threadIdx = dim3(backwards ? threads - 1 - turn : turn);
      const Fiber& fiber = fibers[threadIdx.x];
      if (!fiber.finished && fiber.waiting == 0) swapcontext(&block().scheduler, &fiber.context);
    }
  } while (open_barriers(threads));
  if (!std::all_of(fibers.data(), fibers.data() + threads,
                   [](const Fiber& fiber) { return fiber.finished; })) {
    throw std::logic_error("some threads wait at a barrier that the others never reach");
  }
}

}  // namespace

void run_grid(dim3 grid, unsigned threads, const std::function<void()>& kernel) {
  if (grid.x == 0 || grid.y == 0) throw std::logic_error("the grid is empty");
  block().fibers.resize(std::max<std::size_t>(block().fibers.size(), threads));
  block().kernel = &kernel;
  for (unsigned y = 0; y < grid.y; ++y) {
    for (unsigned x = 0; x < grid.x; ++x) {
      blockIdx = dim3(x, y);
      run_block(threads, (x + y) % 2 == 1);
    }
  }
}

void barrier(unsigned width) {
  Fiber& fiber = block().fibers[threadIdx.x];
  fiber.waiting = width;
  swapcontext(&fiber.context, &block().scheduler);
}

std::uint64_t exchange(std::uint64_t bits, unsigned partner) {
  Fiber& fiber = block().fibers[threadIdx.x];
  const unsigned turn = fiber.shuffles++ % 2;
  fiber.offered.at(turn) = bits;
  __syncwarp();
  return block().fibers[partner].offered.at(turn);
}

unsigned ballot(bool vote) {
  const unsigned turn = block().fibers[threadIdx.x].shuffles % 2;
  exchange(vote ? 1 : 0, threadIdx.x);
  const Fiber* warp = &block().fibers[threadIdx.x - threadIdx.x % 32];
  unsigned votes = 0;
  for (unsigned lane = 0; lane < 32; ++lane)
    votes |= static_cast<unsigned>(warp[lane].offered.at(turn)) << lane;
  return votes;
}

bool any_in_block(bool vote) {
  block().voted_yes = false;
  __syncthreads();
  if (vote) block().voted_yes = true;
  __syncthreads();
  const bool any = block().voted_yes;
  __syncthreads();
  return any;
}

}  // namespace cuda_emulator

const char* cudaGetErrorString(cudaError_t /*status*/) { return "an emulated error"; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  *free_bytes = *total_bytes = cudaDeviceProp{}.totalGlobalMem;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = ::operator new(bytes, cuda_emulator::kDeviceAlignment);
  // Whatever reads memory that nothing wrote gets NaN, or a huge index.
  std::memset(*memory, 0xFF, bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  ::operator delete(memory, cuda_emulator::kDeviceAlignment);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  std::memset(memory, value, bytes);
  return cudaSuccess;
}
