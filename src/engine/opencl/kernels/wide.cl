// The numbers that long sums are kept in: float64 or, without FLOAT64, compensated pairs of floats.

// A product that no compiler can fuse with a later addition, even if it ignores FP_CONTRACT.
static float rounded_product(float left, float right) { return fma(left, right, 0.0f); }

#if FLOAT64

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double Wide;

static Wide widen(float value) { return value; }
static float narrow(Wide value) { return (float)value; }
static bool is_zero(Wide value) { return value == 0; }
static bool is_negative(Wide value) { return value < 0; }
static Wide negated(Wide value) { return -value; }
static Wide plus(Wide left, Wide right) { return left + right; }
static Wide times(Wide left, Wide right) { return left * right; }
static Wide times_plus(Wide left, Wide right, Wide more) { return fma(left, right, more); }
static Wide over(Wide left, Wide right) { return left / right; }
static Wide square_root(Wide value) { return sqrt(value); }
static Wide logarithm(Wide value) { return log(value); }

#else

// (high + low) * 2^exponent, to about 46 bits. The exponent lets squares leave float32's range.
typedef struct {
  float high;
  float low;
  int exponent;
} Wide;

// From -126 to 127.
static float power_of_two(int exponent) { return as_float((exponent + 127) << 23); }

static int exponent_of(float value) { return (as_int(value) >> 23 & 0xFF) - 127; }

// `low` must be the smaller. Keeps `high` so near 1 that products neither overflow nor lose bits.
static Wide make_pair(float high, float low, int exponent) {
  const float rounded = high + low;
  Wide pair = {rounded, low - (rounded - high), exponent};
  const int size = exponent_of(rounded);
  if (size < -36 || size > 36) {
    const int shift = rounded == 0 ? 0 : clamp(size, -126, 126);
    const bool finite = size < 128;
    pair.high = finite ? rounded * power_of_two(-shift) : high;
    pair.low = finite ? pair.low * power_of_two(-shift) : 0.0f;
    pair.exponent += shift;
  }
  return pair;
}

static Wide widen(float value) { return make_pair(value, 0.0f, 0); }
static float narrow(Wide value) { return ldexp(value.high, value.exponent); }
static bool is_zero(Wide value) { return value.high == 0; }
static bool is_negative(Wide value) { return value.high < 0; }

static Wide negated(Wide value) {
  const Wide opposite = {-value.high, -value.low, value.exponent};
  return opposite;
}

// The rounded sums, and in `lost` what the rounding took.
static float2 add_exactly(float2 left, float2 right, float2* lost) {
  const float2 rounded = left + right;
  const float2 right_taken = rounded - left;
  *lost = (left - (rounded - right_taken)) + (right - right_taken);
  return rounded;
}

static Wide plus(Wide left, Wide right) {
  float2 first = (float2)(left.high, left.low);
  float2 second = (float2)(right.high, right.low);
  int exponent = left.exponent;
  if (left.exponent != right.exponent) {
    const bool follows_right = is_zero(left) || (!is_zero(right) && right.exponent > exponent);
    if (follows_right) exponent = right.exponent;
    first *= power_of_two(clamp(left.exponent - exponent, -126, 0));
    second *= power_of_two(clamp(right.exponent - exponent, -126, 0));
    if (left.exponent - exponent < -126 && isfinite(left.high)) first = (float2)(0.0f);
    if (right.exponent - exponent < -126 && isfinite(right.high)) second = (float2)(0.0f);
  }
  float2 lost;
  const float2 sums = add_exactly(first, second, &lost);
  if (!isfinite(sums.x)) return widen(sums.x);
  const float middle = lost.x + sums.y;
  const float high = sums.x + middle;
  return make_pair(high, (middle - (high - sums.x)) + lost.y, exponent);
}

static Wide times(Wide left, Wide right) {
  const float high = rounded_product(left.high, right.high);
  const float lost = fma(left.high, right.high, -high);
  return make_pair(high, fma(left.high, right.low, fma(left.low, right.high, lost)),
                   left.exponent + right.exponent);
}

static Wide times_plus(Wide left, Wide right, Wide more) { return plus(times(left, right), more); }

// A float's division may be off by a few steps, which the remainder makes up for.
static Wide over(Wide left, Wide right) {
  const float high = left.high / right.high;
  const float rest = fma(-high, right.low, fma(-high, right.high, left.high) + left.low);
  return make_pair(high, rest / right.high, left.exponent - right.exponent);
}

static Wide square_root(Wide value) {
  if (is_zero(value)) return value;
  const int odd = value.exponent & 1;
  const float2 square = (float2)(value.high, value.low) * power_of_two(odd);
  const float high = sqrt(square.x);
  const float rest = fma(-high, high, square.x) + square.y;
  return make_pair(high, rest / (2 * high), (value.exponent - odd) / 2);
}

// For a value above 0. With m near 1, ln m = 2 (z + z^3/3 + ...), where z = (m - 1) / (m + 1).
static Wide logarithm(Wide value) {
  const int twos = exponent_of(value.high * M_SQRT2_F);
  const Wide mantissa = {value.high, value.low, -twos};
  const Wide z = over(plus(mantissa, widen(-1.0f)), plus(mantissa, widen(1.0f)));
  const Wide z2 = times(z, z);
  Wide series = widen(0.0f);
#pragma unroll 1
  for (int power = 19; power > 0; power -= 2)
    series = times_plus(series, z2, over(widen(2.0f), widen((float)power)));
  const Wide ln_two = {0x1.62e430p-1f, -0x1.05c610p-29f, 0};
  return times_plus(widen((float)(twos + value.exponent)), ln_two, times(series, z));
}

#endif

static Wide minus(Wide left, Wide right) { return plus(left, negated(right)); }
static bool is_less(Wide left, Wide right) { return is_negative(minus(left, right)); }

static Wide larger(Wide left, Wide right) {
  if (is_less(left, right)) return right;
  return left;
}
