// Plain frames to sums: partial sums for each run of each tile, then their total for each bin.

#define TILE_PIXELS (TILE_SIDE * TILE_SIDE)

static ulong partial_index(uint slot_count, uint group, uint slot, uint frame_in_group) {
  return ((ulong)group * slot_count + slot) * (SUM_KINDS * GROUP_FRAMES) + frame_in_group;
}

static float add_up(float8 sums) {
  const float4 four = sums.lo + sums.hi;
  const float2 two = four.lo + four.hi;
  return two.x + two.y;
}

#define GATHER_8(array, places)                                                    \
  (float8)(array[places.s0], array[places.s1], array[places.s2], array[places.s3], \
           array[places.s4], array[places.s5], array[places.s6], array[places.s7])

// A work-group of any size for each tile and group of frames. A tile's groups are neighbours, and
// share its weights in the cache. An item sums one run of one frame, 8 entries a step, so that
// items exchange nothing. `dark` is null if there is none.
__kernel void sum_tiles(__global const uchar* restrict frames, FrameFormat given_format, uint rows,
                        uint columns, uint slot_count, __global const float* restrict normalization,
                        __global const float* restrict dark,
                        __global const uint* restrict first_bundle,
                        __global const Bundle* restrict bundles,
                        __global const uint* restrict slots,
                        __global const ushort8* restrict pixels,
                        __global const float8* restrict weights, float variance_floor,
                        __global float* restrict partials, __global FrameFlags* flags) {
  // NaN marks an invalid pixel.
  __local float tile_values[GROUP_FRAMES * TILE_PLACES];
  __local float tile_normalization[TILE_PLACES];
  __local float tile_dark[TILE_PLACES];
  const FrameFormat format = given_format;
  const uint item = (uint)get_local_id(0);
  const uint items = (uint)get_local_size(0);
  const uint groups = (format.frames + GROUP_FRAMES - 1) / GROUP_FRAMES;
  const uint tile = (uint)get_group_id(0) / groups;
  const uint group = (uint)get_group_id(0) % groups;
  const uint first_run = first_bundle[tile] * BUNDLE_RUNS;
  const uint runs = first_bundle[tile + 1] * BUNDLE_RUNS - first_run;
  const uint tiles_across = (columns + TILE_SIDE - 1) / TILE_SIDE;
  const uint top = tile / tiles_across * TILE_SIDE;
  const uint left = tile % tiles_across * TILE_SIDE;

  for (uint i = item; i < (runs > 0 ? TILE_PIXELS : 0); i += items) {
    // Past the edge of the frame, its last pixel is read again.
    const uint pixel =
        min(top + i / TILE_SIDE, rows - 1) * columns + min(left + i % TILE_SIDE, columns - 1);
    const uint place = i / TILE_SIDE * TILE_ROW_PIXELS + i % TILE_SIDE;
    const float own_normalization = normalization[pixel];
    const float own_dark = dark != 0 ? dark[pixel] : 0.0f;
    float values[GROUP_FRAMES];
    uint suspicions[GROUP_FRAMES];
    read_pixel(frames, &format, group * GROUP_FRAMES, pixel, values, suspicions);
    tile_normalization[place] = own_normalization;
    tile_dark[place] = own_dark;
#pragma unroll
    for (uint f = 0; f < GROUP_FRAMES; ++f) {
      tile_values[f * TILE_PLACES + place] = values[f];
      if (own_normalization != 0 && !isnan(values[f]))
        note_suspicion(suspicions[f], flags + frame_in_batch(&format, group * GROUP_FRAMES + f));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint task = item; task < runs * GROUP_FRAMES; task += items) {
    const uint run = first_run + task / GROUP_FRAMES;
    const uint frame = task % GROUP_FRAMES;
    const uint slot = slots[run];
    const Bundle bundle = bundles[run / BUNDLE_RUNS];
    __local const float* frame_values = tile_values + frame * TILE_PLACES;
    const float8 zero = (float8)(0.0f);
    float8 signal = zero;
    float8 norm = zero;
    float8 variance = zero;
#pragma unroll 2
    for (uint i = 0; i < bundle.steps; ++i) {
      const uint entries = (bundle.first_step + i) * BUNDLE_RUNS + run % BUNDLE_RUNS;
      const ushort8 places = pixels[entries];
      const float8 found = GATHER_8(frame_values, places);
      const int8 invalid = isnan(found);
      const float8 weight = select(weights[entries], zero, invalid);
      const float8 value = select(found, zero, invalid);
      float8 net = value;
      if (dark != 0) net -= GATHER_8(tile_dark, places);
      signal = fma(weight, net, signal);
      norm = fma(weight, GATHER_8(tile_normalization, places), norm);
      variance = fma(weight * weight, fmax(value, (float8)(variance_floor)), variance);
    }
    if (slot == NO_SLOT) continue;
    __global float* own = partials + partial_index(slot_count, group, slot, frame);
    own[SIGNAL * GROUP_FRAMES] = add_up(signal);
    own[NORMALIZATION * GROUP_FRAMES] = add_up(norm);
    own[VARIANCE * GROUP_FRAMES] = add_up(variance);
  }
}

// An item for each bin and frame of a group, and the groups in the second dimension.
__kernel void sum_bins(__global const float* restrict partials, uint frames, uint bins,
                       __global const uint* restrict first_slot, uint kinds,
                       __global float* restrict sums, ulong first_sum, ulong sums_per_frame) {
  const uint bin = (uint)get_global_id(0) / GROUP_FRAMES;
  const uint frame_in_group = (uint)get_global_id(0) % GROUP_FRAMES;
  const uint group = (uint)get_global_id(1);
  const uint frame = group * GROUP_FRAMES + frame_in_group;
  if (bin >= bins || frame >= frames) return;
  const uint slot_count = first_slot[bins];
  const uint end = first_slot[bin + 1];
  Wide signal = widen(0.0f);
  Wide norm = widen(0.0f);
  Wide variance = widen(0.0f);
#pragma unroll 4
  for (uint slot = first_slot[bin]; slot < end; ++slot) {
    __global const float* own = partials + partial_index(slot_count, group, slot, frame_in_group);
    signal = plus(signal, widen(own[SIGNAL * GROUP_FRAMES]));
    norm = plus(norm, widen(own[NORMALIZATION * GROUP_FRAMES]));
    variance = plus(variance, widen(own[VARIANCE * GROUP_FRAMES]));
  }
  __global float* totals = sums + frame * sums_per_frame + first_sum + bin;
  totals[SIGNAL * bins] = narrow(signal);
  totals[NORMALIZATION * bins] = narrow(norm);
  if (kinds > VARIANCE) totals[VARIANCE * bins] = narrow(variance);
}
