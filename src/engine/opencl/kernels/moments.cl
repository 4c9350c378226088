// A bin's sums, after any clipping, as reduce_bin in bin_statistics.hpp makes them. That is laid
// out here as one loop, so that its barriers stand in one place.

// As in device_pattern.cpp.
typedef struct {
  float threshold_high;
  float threshold_low;
  // 0 without clipping.
  uint most_iterations;
  uint kinds;
  uint uses_pixel_variance;
  uint reports_scatter;
  uint clips_by_scatter;
} BinStatistic;

// Sums over the pixels within a window, with d = x - centre.
typedef struct {
  Wide count;
  Wide weight;
  Wide weight_d;
  Wide weight2;
  Wide weight2_d;
  Wide weight2_d2;
  Wide variance;
  float lowest;
  float highest;
} Moments;

// `variances` is null if the error model has none.
static Moments measure(BinTask task, __global const float* values, __global const float* variances,
                       __global const float* weights, __global const float* normalizations,
                       float2 window, Wide centre) {
  const Wide zero = widen(0.0f);
  Moments own = {zero, zero, zero, zero, zero, zero, zero, INFINITY, -INFINITY};
#if FLOAT64
#pragma unroll 4
#endif
  for (uint i = task.lane; i < task.count; i += LANES) {
    const float x = values[i];
    const float weight = weights[i];
    const float normalization = normalizations[i];
    const float variance = variances != 0 ? variances[i] : 0.0f;
    if (!(x >= window.x && x <= window.y)) continue;
    const Wide c = widen(weight);
    const Wide omega = widen(rounded_product(weight, normalization));
    const Wide omega_d = times(omega, minus(widen(x), centre));
    own.lowest = fmin(own.lowest, x);
    own.highest = fmax(own.highest, x);
    own.count = plus(own.count, c);
    own.weight = plus(own.weight, omega);
    own.weight_d = plus(own.weight_d, omega_d);
    own.weight2 = times_plus(omega, omega, own.weight2);
    own.weight2_d = times_plus(omega, omega_d, own.weight2_d);
    own.weight2_d2 = times_plus(omega_d, omega_d, own.weight2_d2);
    if (variances != 0) own.variance = times_plus(times(c, c), widen(variance), own.variance);
  }
  return own;
}

#if LANES > 1
static Moments join_lanes(__local const Moments* of_lanes) {
  Moments joint = of_lanes[0];
#pragma unroll 1
  for (uint lane = 1; lane < LANES; ++lane) {
    const Moments more = of_lanes[lane];
    joint.count = plus(joint.count, more.count);
    joint.weight = plus(joint.weight, more.weight);
    joint.weight_d = plus(joint.weight_d, more.weight_d);
    joint.weight2 = plus(joint.weight2, more.weight2);
    joint.weight2_d = plus(joint.weight2_d, more.weight2_d);
    joint.weight2_d2 = plus(joint.weight2_d2, more.weight2_d2);
    joint.variance = plus(joint.variance, more.variance);
    joint.lowest = fmin(joint.lowest, more.lowest);
    joint.highest = fmax(joint.highest, more.highest);
  }
  return joint;
}
#endif

// The sum of (omega * (x - mean))^2, where `shift` is the mean of d.
static Wide scatter_about(const Moments* moments, Wide shift) {
  const Wide slope =
      minus(plus(moments->weight2_d, moments->weight2_d), times(shift, moments->weight2));
  return larger(minus(moments->weight2_d2, times(shift, slope)), widen(0.0f));
}

// How many standard deviations clipping allows: no fewer than Chauvenet's criterion does.
static Wide clipping_factor(const BinStatistic* statistic, Wide count) {
  const Wide root_two_pi = plus(widen(0x1.40d932p+1f), widen(-0x1.3b1f6p-32f));
  const Wide chauvenet = logarithm(over(larger(count, widen(3.0f)), root_two_pi));
  return larger(plus(widen(statistic->threshold_high), widen(statistic->threshold_low)),
                square_root(plus(chauvenet, chauvenet)));
}

typedef struct {
  float2 window;
  Wide centre;
  uint recentred;
  uint iterations;
} Pass;

// Sets up the next pass over the pixels and returns true, or else writes the bin's sums.
static bool plan_next_pass(const Moments* moments, const BinStatistic* statistic, Pass* pass,
                           float* totals) {
  const bool has_weight = !is_zero(moments->weight);
  const bool varies = has_weight && moments->lowest != moments->highest;
  const Wide shift = over(moments->weight_d, moments->weight);
  const Wide mean = plus(pass->centre, shift);
  Wide scatter = widen(0.0f);
  if (varies) scatter = scatter_about(moments, shift);

  // The scatter about a distant centre is a small difference of large sums.
  if ((statistic->reports_scatter || statistic->clips_by_scatter) && varies && !pass->recentred &&
      is_less(times(widen(1e5f), scatter), moments->weight2_d2)) {
    pass->centre = mean;
    pass->recentred = 1;
    return true;
  }
  if (has_weight && pass->iterations < statistic->most_iterations) {
    Wide variance = moments->variance;
    if (statistic->clips_by_scatter) variance = scatter;
    const Wide reach = times(clipping_factor(statistic, moments->count),
                             square_root(over(variance, moments->weight2)));
    pass->window = (float2)(fmax(pass->window.x, narrow(minus(mean, reach))),
                            fmin(pass->window.y, narrow(plus(mean, reach))));
    if (moments->lowest < pass->window.x || moments->highest > pass->window.y) {
      pass->centre = widen(0.0f);
      pass->recentred = 0;
      ++pass->iterations;
      return true;
    }
  }
  totals[SIGNAL] = narrow(plus(moments->weight_d, times(pass->centre, moments->weight)));
  totals[NORMALIZATION] = narrow(moments->weight);
  totals[VARIANCE] = statistic->reports_scatter ? narrow(scatter) : narrow(moments->variance);
  totals[COUNT] = narrow(moments->count);
  totals[NORMALIZATION2] = narrow(moments->weight2);
  return false;
}

BIN_KERNEL void reduce_bins(__global const float* scratch, uint bins,
                            __global const uint* first_entry, __global const float* weights,
                            __global const float* normalizations, BinStatistic given_statistic,
                            __global float* sums, ulong first_sum, ulong sums_per_frame) {
#if LANES > 1
  __local Moments of_lanes[LANES];
#endif
  const BinStatistic statistic = given_statistic;
  const BinTask task = find_task(first_entry, bins);
  const ulong entries = first_entry[bins];
  __global const float* values = scratch + task.frame * entries + task.first_entry;
  __global const float* variances = 0;
  if (statistic.uses_pixel_variance) variances = values + get_global_size(1) * entries;
  Pass pass = {(float2)(-INFINITY, INFINITY), widen(0.0f), 0, 0};
  float totals[ALL_SUM_KINDS];
  bool again;
  do {
    Moments moments = measure(task, values, variances, weights + task.first_entry,
                              normalizations + task.first_entry, pass.window, pass.centre);
#if LANES > 1
    of_lanes[task.lane] = moments;
    barrier(CLK_LOCAL_MEM_FENCE);
    // Every item adds the same terms in the same order, and so takes the same decisions.
    moments = join_lanes(of_lanes);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    again = plan_next_pass(&moments, &statistic, &pass, totals);
  } while (again);

  if (task.lane != 0 || task.bin >= bins) return;
  __global float* own = sums + task.frame * sums_per_frame + first_sum + task.bin;
#pragma unroll
  for (uint kind = 0; kind < ALL_SUM_KINDS; ++kind) {
    if (kind < statistic.kinds) own[kind * bins] = totals[kind];
  }
}
