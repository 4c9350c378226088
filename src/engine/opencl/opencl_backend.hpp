// Any vendor's GPU, through OpenCL 1.2.
#pragma once

#include <memory>

#include "engine/gpu/backend.hpp"
#include "engine/opencl/survey.hpp"

namespace ringfold::opencl {

/// Creates the device's context and builds the usual kernels, which can take seconds the first
/// time. Unless the device `has_float64`, sums are kept in pairs of floats.
std::unique_ptr<gpu::Backend> open_backend(const DeviceInfo& device);

/// Does that in a child process, unless this one uses OpenCL already. Throws if it fails, crashes
/// or hangs there.
void try_backend(const DeviceInfo& device);

}  // namespace ringfold::opencl
