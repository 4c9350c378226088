// A bin's sums, after any clipping, as reduce_bin in bin_statistics.hpp makes them. That is laid
// out here as one loop, so that its barriers stand in one place.

// As in device_pattern.cpp.
typedef struct {
  float threshold_high;
  float threshold_low;
  float quantile_factor_high;
  float quantile_factor_low;
  float least_freedom;
  // 0 without clipping.
  uint most_iterations;
  uint kinds;
  uint uses_pixel_variance;
  uint reports_scatter;
  uint clips_by_scatter;
  uint as_pyfai;
  uint has_photon_floor;
  uint has_quantile_errors;
} BinStatistic;

// Sums over the pixels within a window, with d = x - centre.
typedef struct {
  Wide count;
  Wide weight;
  Wide weight_d;
  Wide weight2;
  Wide weight2_d;
  Wide weight2_d2;
  Wide weight3;
  Wide variance;
  float lowest;
  float highest;
  // Whether a valid pixel, within the window or not, has a raw value that is not whole.
  uint has_fractions;
} Moments;

// As in bin_statistics.hpp.
static bool is_whole_count(float x, float normalization, float dark) {
  const float signal = rounded_product(x, normalization);
  const float raw = signal + dark;
  return fabs(raw - rint(raw)) <= 1e-6f * (fabs(signal) + fabs(dark));
}

// One frame's pixels in one bin. `variances` and `darks` are null if there are none.
typedef struct {
  __global const float* values;
  __global const float* variances;
  __global const float* weights;
  __global const float* normalizations;
  __global const float* darks;
  // Only clipping asks whether the counts are whole.
  bool looks_for_fractions;
} BinPixels;

static BinPixels find_pixels(BinTask task, __global const float* scratch, ulong entries,
                             __global const float* weights, __global const float* normalizations,
                             __global const float* darks, const BinStatistic* statistic) {
  BinPixels pixels = {scratch + task.frame * entries + task.first_entry,
                      0,
                      weights + task.first_entry,
                      normalizations + task.first_entry,
                      0,
                      statistic->most_iterations > 0 && !statistic->as_pyfai};
  if (statistic->uses_pixel_variance)
    pixels.variances = pixels.values + get_global_size(1) * entries;
  if (darks != 0) pixels.darks = darks + task.first_entry;
  return pixels;
}

static Moments measure(BinTask task, const BinPixels* pixels, float2 window, Wide centre) {
  const Wide zero = widen(0.0f);
  Moments own = {zero, zero, zero, zero, zero, zero, zero, zero, INFINITY, -INFINITY, 0};
#if FLOAT64
#pragma unroll 4
#endif
  for (uint i = task.lane; i < task.count; i += LANES) {
    const float x = pixels->values[i];
    const float weight = pixels->weights[i];
    const float normalization = pixels->normalizations[i];
    const float variance = pixels->variances != 0 ? pixels->variances[i] : 0.0f;
    if (pixels->looks_for_fractions && !isnan(x)) {
      const float dark = pixels->darks != 0 ? pixels->darks[i] : 0.0f;
      if (!is_whole_count(x, normalization, dark)) own.has_fractions = 1;
    }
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
    own.weight3 = times_plus(times(omega, omega), omega, own.weight3);
    if (pixels->variances != 0)
      own.variance = times_plus(times(c, c), widen(variance), own.variance);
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
    joint.weight3 = plus(joint.weight3, more.weight3);
    joint.variance = plus(joint.variance, more.variance);
    joint.lowest = fmin(joint.lowest, more.lowest);
    joint.highest = fmax(joint.highest, more.highest);
    joint.has_fractions |= more.has_fractions;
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

// As Moments::unbiased_scatter.
static Wide without_bias(Wide scatter, const Moments* moments, const BinStatistic* statistic) {
  const Wide skew = over(moments->weight3, times(moments->weight, moments->weight2));
  const Wide share = over(moments->weight2, times(moments->weight, moments->weight));
  const Wide freedom = plus(minus(widen(1.0f), plus(skew, skew)), share);
  return over(scatter, larger(freedom, widen(statistic->least_freedom)));
}

// How many standard deviations clipping allows: no fewer than Chauvenet's criterion does.
static Wide clipping_factor(const BinStatistic* statistic, Wide count) {
  const Wide root_two_pi = plus(widen(0x1.40d932p+1f), widen(-0x1.3b1f6p-32f));
  const Wide chauvenet = logarithm(over(larger(count, widen(3.0f)), root_two_pi));
  return larger(plus(widen(statistic->threshold_high), widen(statistic->threshold_low)),
                square_root(plus(chauvenet, chauvenet)));
}

// As in bin_statistics.hpp.
static float2 clipping_window(const Moments* moments, const BinStatistic* statistic, Wide mean,
                              Wide scatter) {
  Wide variance = moments->variance;
  if (statistic->clips_by_scatter) variance = scatter;
  const Wide factor = clipping_factor(statistic, moments->count);
  const Wide reach = times(factor, square_root(over(variance, moments->weight2)));
  float2 window = (float2)(narrow(minus(mean, reach)), narrow(plus(mean, reach)));
  if (statistic->as_pyfai) return window;

  if (moments->highest > window.y && !moments->has_fractions) {
    const Wide tail =
        over(times(times(factor, factor), moments->count), times(widen(6.0f), moments->weight));
    window.y = narrow(plus(plus(mean, reach), tail));
  }
  if (!is_less(times(widen(4.0f), variance), scatter)) return window;
  const Wide above = minus(widen(moments->highest), mean);
  const Wide below = minus(mean, widen(moments->lowest));
  if (is_less(plus(below, below), above)) return (float2)(-INFINITY, window.y);
  if (is_less(plus(above, above), below)) return (float2)(window.x, INFINITY);
  const Wide wide_reach = times(factor, square_root(over(scatter, moments->weight2)));
  if (!is_less(wide_reach, larger(above, below))) return window;
  return (float2)(narrow(minus(mean, wide_reach)), narrow(plus(mean, wide_reach)));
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
  if ((statistic->reports_scatter || statistic->most_iterations > 0) && varies &&
      !pass->recentred && is_less(times(widen(1e5f), scatter), moments->weight2_d2)) {
    pass->centre = mean;
    pass->recentred = 1;
    return true;
  }
  if (has_weight && pass->iterations < statistic->most_iterations) {
    const float2 left = clipping_window(moments, statistic, mean, scatter);
    pass->window = (float2)(fmax(pass->window.x, left.x), fmin(pass->window.y, left.y));
    if (moments->lowest < pass->window.x || moments->highest > pass->window.y) {
      pass->centre = widen(0.0f);
      pass->recentred = 0;
      ++pass->iterations;
      return true;
    }
  }
  totals[SIGNAL] = narrow(plus(moments->weight_d, times(pass->centre, moments->weight)));
  totals[NORMALIZATION] = narrow(moments->weight);
  if (varies && !statistic->as_pyfai) scatter = without_bias(scatter, moments, statistic);
  totals[VARIANCE] = statistic->reports_scatter ? narrow(scatter) : narrow(moments->variance);
  totals[COUNT] = narrow(moments->count);
  totals[NORMALIZATION2] = narrow(moments->weight2);
  return false;
}

// As quantile_variance in bin_statistics.hpp, before keep_quantiles drops any pixel. The bin's
// first two sums hold the values that it found: the median, or those at two quantiles if the
// scatter is reported. The first is replaced by the error of the intensity.
BIN_KERNEL void weigh_quantiles(__global const float* scratch, uint bins,
                                __global const uint* first_entry, __global const float* weights,
                                __global const float* normalizations, BinStatistic given_statistic,
                                __global float* sums, ulong first_sum, ulong sums_per_frame) {
#if LANES > 1
  __local Moments of_lanes[LANES];
#endif
  const BinStatistic statistic = given_statistic;
  const BinTask task = find_task(first_entry, bins);
  const BinPixels pixels =
      find_pixels(task, scratch, first_entry[bins], weights, normalizations, 0, &statistic);
  __global float* own = sums + task.frame * sums_per_frame + first_sum + task.bin;
  float2 found = (float2)(0.0f);
  if (task.count > 0) found = (float2)(own[0], own[statistic.reports_scatter ? bins : 0]);

  Moments all;
  Moments level;
  for (uint pass = 0; pass < 2; ++pass) {
    level = measure(task, &pixels, pass == 0 ? (float2)(-INFINITY, INFINITY) : found, widen(0.0f));
#if LANES > 1
    of_lanes[task.lane] = level;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    level = join_lanes(of_lanes);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (pass == 0) all = level;
  }
  if (task.lane != 0 || task.bin >= bins) return;

  Wide error = widen(0.0f);
  if (!is_zero(all.weight)) {
    const Wide weight_squared = times(all.weight, all.weight);
    const Wide half_width = times(widen(0.5f), minus(widen(found.y), widen(found.x)));
    Wide of_pixel = times(half_width, half_width);
    if (!statistic.reports_scatter) of_pixel = over(level.variance, level.weight2);
    if (statistic.has_photon_floor) of_pixel = larger(of_pixel, over(all.count, weight_squared));
    const Wide factor =
        plus(widen(statistic.quantile_factor_high), widen(statistic.quantile_factor_low));
    error = square_root(over(times(times(factor, of_pixel), all.weight2), weight_squared));
  }
  own[0] = narrow(error);
}

BIN_KERNEL void reduce_bins(__global const float* scratch, uint bins,
                            __global const uint* first_entry, __global const float* weights,
                            __global const float* normalizations, __global const float* darks,
                            BinStatistic given_statistic, __global float* sums, ulong first_sum,
                            ulong sums_per_frame) {
#if LANES > 1
  __local Moments of_lanes[LANES];
#endif
  const BinStatistic statistic = given_statistic;
  const BinTask task = find_task(first_entry, bins);
  const BinPixels pixels =
      find_pixels(task, scratch, first_entry[bins], weights, normalizations, darks, &statistic);
  Pass pass = {(float2)(-INFINITY, INFINITY), widen(0.0f), 0, 0};
  float totals[ALL_SUM_KINDS];
  bool again;
  do {
    Moments moments = measure(task, &pixels, pass.window, pass.centre);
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
  if (statistic.has_quantile_errors) {
    const float error = own[0] * totals[NORMALIZATION];
    totals[VARIANCE] = error * error;
  }
#pragma unroll
  for (uint kind = 0; kind < ALL_SUM_KINDS; ++kind) {
    if (kind < statistic.kinds) own[kind * bins] = totals[kind];
  }
}
