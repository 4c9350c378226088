// Marks the functions that run both on the host and in CUDA kernels.
#pragma once

#ifdef __CUDACC__
#define RINGFOLD_SHARED __host__ __device__
#else
#define RINGFOLD_SHARED
#endif
