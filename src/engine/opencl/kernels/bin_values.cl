// Gathers the pixels' values bin by bin, as [frame][entry], and shares each bin out among LANES
// items. With one lane, for the small cells of a cake, a work-group holds many bins.

// Decides which pixels are kept, and so is rounded as on the host.
static float quotient(float signal, float normalization) {
  const float rough = signal / normalization;
#if EXACT_DIVISION
  return rough;
#else
  const float refined = rough + fma(-rough, normalization, signal) / normalization;
  return isfinite(refined) ? refined : rough;
#endif
}

// An item for each entry, and the groups of frames in the second dimension. `darks` and
// `given_variances` may be null. Variances follow the values in `scratch`, if they are wanted.
__kernel void gather_values(__global const uchar* frames, FrameFormat given_format, uint entries,
                            __global const uint* pixels, __global const float* normalizations,
                            __global const float* darks, __global const uchar* given_variances,
                            ulong variance_offset, ulong variance_stride_bytes,
                            uint wants_variances, float variance_floor,
                            __global float* restrict scratch, __global FrameFlags* flags) {
  const FrameFormat format = given_format;
  const uint entry = (uint)get_global_id(0);
  if (entry >= entries) return;
  const uint first_frame = (uint)get_global_id(1) * GROUP_FRAMES;
  const uint pixel = pixels[entry];
  const float normalization = normalizations[entry];
  const float dark = darks != 0 ? darks[entry] : 0.0f;
  float values[GROUP_FRAMES];
  uint suspicions[GROUP_FRAMES];
  read_pixel(frames, &format, first_frame, pixel, values, suspicions);
#pragma unroll
  for (uint f = 0; f < GROUP_FRAMES; ++f) {
    const uint frame = first_frame + f;
    if (frame >= format.frames) continue;
    bool valid = !isnan(values[f]);
    float variance = fmax(values[f], variance_floor);
    if (given_variances != 0) {
      const ulong start = variance_offset + frame * variance_stride_bytes;
      variance = ((__global const float*)(given_variances + start))[pixel];
      valid = valid && variance >= 0 && variance <= FLT_MAX;
    }
    if (valid) note_suspicion(suspicions[f], flags + frame);
    scratch[(ulong)frame * entries + entry] =
        valid ? quotient(values[f] - dark, normalization) : NAN;
    if (wants_variances) scratch[(ulong)(format.frames + frame) * entries + entry] = variance;
  }
}

#if LANES > 1
#define BIN_KERNEL __kernel __attribute__((reqd_work_group_size(LANES, 1, 1)))
#else
#define BIN_KERNEL __kernel
#endif

// Lane l has the bin's pixels l, l + LANES and so on.
typedef struct {
  uint lane;
  uint bin;
  uint frame;
  uint first_entry;
  // 0 past the last bin.
  uint count;
} BinTask;

// The bins are in the first dimension, and the frames in the second.
static BinTask find_task(__global const uint* first_entry, uint bins) {
  const uint bin = (uint)(get_global_id(0) / LANES);
  const uint first = first_entry[min(bin, bins)];
  const BinTask task = {(uint)(get_global_id(0) % LANES), bin, (uint)get_global_id(1), first,
                        first_entry[min(bin + 1, bins)] - first};
  return task;
}
