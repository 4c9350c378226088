#include "engine/opencl/commands.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <thread>

#include "engine/opencl/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::opencl {
namespace {

constexpr std::string_view kStarting = "start the kernels";

}  // namespace

Commands::Commands(const Context& context)
    : context_(context),
      queue_(create("create a queue", api().clCreateCommandQueue, context.handle(),
                    context.device(), cl_command_queue_properties{0})) {}

const Kernel& Commands::kernel(cl_program program, const char* name) {
  Kernel& kernel = kernels_[{program, name}];
  if (kernel.group_items != 0) return kernel;
  kernel.handle.reset(create(kStarting, api().clCreateKernel, program, name));
  const auto query = [&](cl_kernel_work_group_info property, auto& value) {
    check(api().clGetKernelWorkGroupInfo(kernel.handle.get(), context_.device(), property,
                                         sizeof value, &value, nullptr),
          kStarting);
  };
  std::array<std::size_t, 3> required{};
  std::size_t most = 0;
  query(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, required);
  query(CL_KERNEL_WORK_GROUP_SIZE, most);
  kernel.group_items =
      required[0] != 0
          ? required[0]
          : std::bit_floor(std::min({most, context_.limits().group_items, kGroupItems}));
  return kernel;
}

void Commands::set_argument(const Kernel& kernel, cl_uint index, std::size_t bytes,
                            const void* value) {
  check(api().clSetKernelArg(kernel.handle.get(), index, bytes, value), kStarting);
}

Event Commands::start(const Kernel& kernel, Grid grid) {
  const std::array<std::size_t, 2> all{
      round_up(std::max<std::size_t>(grid.items, 1), kernel.group_items), grid.layers};
  const std::array<std::size_t, 2> group{kernel.group_items, 1};
  cl_event event = nullptr;
  check(api().clEnqueueNDRangeKernel(handle(), kernel.handle.get(), 2, nullptr, all.data(),
                                     group.data(), 0, nullptr, &event),
        kStarting);
  return Event(event);
}

Event Commands::write(cl_mem target, std::size_t offset, ByteView bytes) {
  cl_event event = nullptr;
  check(api().clEnqueueWriteBuffer(handle(), target, CL_FALSE, offset, bytes.size(), bytes.data(),
                                   0, nullptr, &event),
        "send frames");
  return Event(event);
}

Event Commands::read(cl_mem source, ByteSpan bytes) {
  cl_event event = nullptr;
  check(api().clEnqueueReadBuffer(handle(), source, CL_FALSE, 0, bytes.size(), bytes.data(), 0,
                                  nullptr, &event),
        "fetch the sums");
  return Event(event);
}

void Commands::copy(cl_mem source, std::size_t source_offset, cl_mem target,
                    std::size_t target_offset, std::size_t bytes) {
  check(api().clEnqueueCopyBuffer(handle(), source, target, source_offset, target_offset, bytes, 0,
                                  nullptr, nullptr),
        "copy a frame");
}

void Commands::clear(cl_mem target, std::size_t bytes) {
  const cl_uint zero = 0;
  check(api().clEnqueueFillBuffer(handle(), target, &zero, sizeof zero, 0, bytes, 0, nullptr,
                                  nullptr),
        "clear memory");
}

void Commands::follow(const Event& event) {
  cl_event earlier = event.get();
  check(api().clEnqueueBarrierWithWaitList(handle(), 1, &earlier, nullptr), kStarting);
}

void Commands::submit() { check(api().clFlush(handle()), kStarting); }

// NOLINTNEXTLINE(bugprone-exception-escape): only the first call of api() can throw.
void Commands::finish() noexcept { api().clFinish(handle()); }

void wait_for(const Event& event, std::string_view action,
              std::optional<std::chrono::microseconds> napping) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  cl_event awaited = event.get();
  for (auto nap = kShortestNap; !napping || Clock::now() - start < *napping;
       nap = std::min(2 * nap, kLongestNap)) {
    cl_int status = CL_QUEUED;
    check(api().clGetEventInfo(awaited, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                               nullptr),
          action);
    if (status < CL_COMPLETE) check(status, action);
    if (status == CL_COMPLETE) break;
    std::this_thread::sleep_for(nap);
  }
  // Only this call, and not the status, promises that the command's writes can be seen.
  check(api().clWaitForEvents(1, &awaited), action);
}

}  // namespace ringfold::opencl
