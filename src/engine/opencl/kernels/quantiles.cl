// Drops the pixels outside two quantiles, as keep_quantiles in bin_statistics.hpp does. That is
// laid out here as one loop, so that its barriers stand in one place.

// As in device_pattern.cpp: fraction / 2^64 * 2^exponent.
typedef struct {
  ulong fraction;
  long exponent;
} Quantile;

// What one pass finds on either side of a pivot. The least lot names the next pivot.
typedef struct {
  ulong share_below;
  ulong lot_below;
  ulong lot_above;
} Sides;

// A pixel, and the running total of the shares in sorted order, before and after it.
typedef struct {
  ulong key;
  ulong before;
  ulong after;
} RankedPixel;

// Ties go to the even one.
static ulong shift_rounding(ulong value, int bits) {
  if (bits == 0) return value;
  if (bits > 63) return 0;
  const ulong whole = value >> bits;
  const ulong rest = value << (64 - bits);
  return whole + (rest > SIGN_64 || (rest == SIGN_64 && (whole & 1) != 0) ? 1 : 0);
}

// rint(quantile * total) as float64 gives it, both roundings included.
static ulong position_of(Quantile quantile, ulong total) {
  if (quantile.fraction == 0 || total == 0) return 0;
  const int zeros = (int)clz(total);
  const ulong scaled = total << zeros;
  const ulong product =
      mul_hi(quantile.fraction, scaled) | (quantile.fraction * scaled != 0 ? 1 : 0);
  const int excess_bits = 11 - (int)clz(product);
  const ulong mantissa = shift_rounding(product, excess_bits);
  return min(shift_rounding(mantissa, zeros - excess_bits - (int)quantile.exponent), total);
}

static ulong sort_key(float value, uint place) {
  const uint bits = as_uint(value);
  return (ulong)(bits > SIGN_32 ? ~bits : bits | SIGN_32) << 32 | place;
}

static Sides weigh_sides(BinTask task, __global const float* values, __global const uint* shares,
                         ulong lowest, ulong pivot, ulong highest) {
  Sides sides = {0, ULONG_MAX, ULONG_MAX};
#pragma unroll 4
  for (uint i = task.lane; i < task.count; i += LANES) {
    const float x = values[i];
    const uint share = shares[i];
    if (isnan(x)) continue;
    const ulong key = sort_key(x, i);
    const ulong lot = (ulong)((i + 1) * 0x9E3779B1U) << 32 | i;
    if (key < pivot) sides.share_below += share;
    if (key < pivot && key > lowest) sides.lot_below = min(sides.lot_below, lot);
    if (key > pivot && key < highest) sides.lot_above = min(sides.lot_above, lot);
  }
  return sides;
}

#define FINDING_TOTAL 0
#define FINDING_LAST 1
#define FINDING_FIRST 2
#define FOUND 3

// A quickselect by weight that moves nothing, for the last pixel to keep and then for the first.
// Unless `found` is null, it drops nothing, and writes each bin's value at `high` there instead.
BIN_KERNEL void keep_quantiles(__global float* scratch, uint bins, __global const uint* first_entry,
                               __global const uint* all_shares, Quantile low, Quantile high,
                               __global float* found, ulong first_found, ulong found_per_frame) {
#if LANES > 1
  __local Sides of_lanes[LANES];
#endif
  const BinTask task = find_task(first_entry, bins);
  __global float* values = scratch + (ulong)task.frame * first_entry[bins] + task.first_entry;
  __global const uint* shares = all_shares + task.first_entry;
  uint stage = FINDING_TOTAL;
  ulong total = 0;
  ulong from = 0;
  ulong to = 0;
  ulong lowest = 0;
  ulong highest = ULONG_MAX;
  // No pixel has this key, so all lie below it.
  ulong pivot = ULONG_MAX;
  ulong pivot_share = 0;
  RankedPixel last = {0, 0, 0};
  ulong first_kept = 0;
  ulong last_kept = ULONG_MAX;
  do {
    Sides sides = weigh_sides(task, values, shares, lowest, pivot, highest);
#if LANES > 1
    of_lanes[task.lane] = sides;
    barrier(CLK_LOCAL_MEM_FENCE);
    sides = of_lanes[0];
    for (uint lane = 1; lane < LANES; ++lane) {
      sides.share_below += of_lanes[lane].share_below;
      sides.lot_below = min(sides.lot_below, of_lanes[lane].lot_below);
      sides.lot_above = min(sides.lot_above, of_lanes[lane].lot_above);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    if (stage == FINDING_TOTAL) {
      total = sides.share_below;
      from = position_of(low, total);
      to = position_of(high, total);
      stage = FINDING_LAST;
    }
    const RankedPixel pixel = {pivot, sides.share_below, sides.share_below + pivot_share};
    const ulong sought = stage == FINDING_LAST ? max(to, (ulong)1) : from + 1;
    if (total == 0) {
      stage = FOUND;
    } else if (sought <= pixel.before || sought > pixel.after) {
      const bool above = sought > pixel.after;
      lowest = above ? pivot : lowest;
      highest = above ? highest : pivot;
      const uint place = (uint)(above ? sides.lot_above : sides.lot_below);
      pivot = sort_key(values[place], place);
      pivot_share = shares[place];
    } else if (stage == FINDING_LAST) {
      last = pixel;
      first_kept = last_kept = last.key;
      const bool between_two = from == last.after && from < total;
      stage = found == 0 && (last.before > from || between_two) ? FINDING_FIRST : FOUND;
      lowest = 0;
      highest = ULONG_MAX;
    } else if (last.before <= from) {
      last_kept = pixel.key;
      stage = FOUND;
    } else {
      first_kept = pixel.before == from ? pixel.key : pixel.key + 1;
      last_kept = last.after == to ? last.key : last.key - 1;
      stage = FOUND;
    }
  } while (stage != FOUND);

  if (found != 0) {
    if (task.lane == 0 && task.bin < bins)
      found[task.frame * found_per_frame + first_found + task.bin] =
          total > 0 ? values[(uint)last.key] : 0.0f;
    return;
  }

  for (uint i = task.lane; i < task.count; i += LANES) {
    const ulong key = sort_key(values[i], i);
    if (key < first_kept || key > last_kept) values[i] = NAN;
  }
}
