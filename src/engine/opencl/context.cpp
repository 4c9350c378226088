#include "engine/opencl/context.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "engine/opencl/binary_cache.hpp"
#include "engine/opencl/device_handles.hpp"
#include "engine/opencl/tuning.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold::opencl {
namespace {

Limits limits_of(cl_device_id device) {
  const auto bytes = [&](cl_device_info name) -> std::size_t {
    return device_property<cl_ulong>(device, name);
  };
  // Room for more dimensions than any device has.
  const auto item_sizes =
      device_property<std::array<std::size_t, 16>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const std::size_t local_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE);
  return {bytes(CL_DEVICE_GLOBAL_MEM_SIZE), bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
          local_bytes - std::min(local_bytes, kReservedLocalBytes),
          std::min(device_property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                   item_sizes.front()),
          (device_property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
           CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
}

/// Empty if the driver gives none.
std::string binary_of(cl_program program) {
  std::size_t bytes = 0;
  api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, nullptr);
  std::string binary(bytes, '\0');
  char* target = binary.data();
  const cl_int status = api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof target,
                                               static_cast<void*>(&target), nullptr);
  return status == CL_SUCCESS ? binary : std::string();
}

}  // namespace

Context& Context::of(DeviceNumber number) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<DeviceNumber, std::unique_ptr<Context>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Context>& context = contexts[number];
  if (!context) context.reset(new Context(number));
  return *context;
}

Context::Context(DeviceNumber number) {
  const std::vector<cl_platform_id> platforms = list_platforms();
  cl_platform_id platform =
      number.platform < platforms.size() ? platforms[number.platform] : nullptr;
  const auto devices = platform != nullptr ? list_devices(platform) : std::vector<cl_device_id>();
  if (number.device >= devices.size()) fail("there is no {}", name_of(number));
  device_ = devices[number.device];
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  context_.reset(create("create a context", api().clCreateContext, properties.data(), 1U, &device_,
                        nullptr, nullptr));
  limits_ = limits_of(device_);
  identity_ = fmt::format(
      "{}\n{}\n{}\n{}\n",
      query_text(api().clGetPlatformInfo, platform, cl_platform_info{CL_PLATFORM_VERSION}),
      device_text(device_, CL_DEVICE_NAME), device_text(device_, CL_DEVICE_VERSION),
      device_text(device_, CL_DRIVER_VERSION));
}

cl_program Context::program(const std::string& source, const std::string& options) {
  const std::string recipe = fmt::format("{}{}\n{}", identity_, options, source);
  const std::scoped_lock lock(mutex_);
  Program& program = programs_[recipe];
  if (program) return program.get();
  if (const auto binary = find_binary(recipe)) program = load(*binary, options);
  if (program) return program.get();
  program = compile(source, options);
  if (const std::string binary = binary_of(program.get()); !binary.empty())
    keep_binary(recipe, binary);
  return program.get();
}

Program Context::load(const std::string& binary, const std::string& options) const {
  const std::size_t bytes = binary.size();
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  Program program(
      api().clCreateProgramWithBinary(handle(), 1, &device_, &bytes, &start, nullptr, nullptr));
  if (program && api().clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr,
                                      nullptr) != CL_SUCCESS) {
    program.reset();
  }
  return program;
}

Program Context::compile(const std::string& source, const std::string& options) const {
  constexpr std::string_view kAction = "compile the kernels";
  const char* text = source.c_str();
  Program program(create(kAction, api().clCreateProgramWithSource, handle(), 1U, &text, nullptr));
  const cl_int status =
      api().clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    constexpr std::size_t kLongestLog = 4000;
    const std::string log = query_text(api().clGetProgramBuildInfo, program.get(), device_,
                                       cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    fail("OpenCL failed to {}: {}", kAction, trim(log).substr(0, kLongestLog));
  }
  check(status, kAction);
  return program;
}

Memory Context::allocate(std::size_t bytes, cl_mem_flags flags) const {
  return make_buffer(flags, bytes, nullptr);
}

Memory Context::copy_of(ByteView bytes) const {
  return make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes.size(),
                     const_cast<std::uint8_t*>(bytes.data()));
}

Memory Context::make_buffer(cl_mem_flags flags, std::size_t bytes, void* content) const {
  if (bytes == 0) return nullptr;
  if (bytes > limits_.buffer_bytes) {
    fail("the job needs a buffer of {} MiB, and this OpenCL device allows {} MiB",
         divide_up(bytes, 1 << 20), limits_.buffer_bytes >> 20);
  }
  return Memory(create("allocate memory", api().clCreateBuffer, handle(), flags, bytes, content));
}

}  // namespace ringfold::opencl
