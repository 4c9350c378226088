// Reads and judges pixels of any type. Values are compared as keys: unsigned integers in the same
// order. So one program serves all types, and float64 pixels need no float64 arithmetic.

// As in frame_format.hpp.
typedef struct {
  ulong allowed_low;
  ulong allowed_high;
  ulong dummy_low;
  ulong dummy_high;
  ulong markers_low;
  ulong markers_high;
  ulong plausible_low;
  ulong plausible_high;
  ulong stride_bytes;
  uint frames;
  uint element_bytes;
  uint is_signed;
  uint is_float;
} FrameFormat;

#define SIGN_32 0x80000000U
#define SIGN_64 0x8000000000000000UL

// Past the end of the batch, its last frame is read again.
static uint frame_in_batch(const FrameFormat* format, uint frame) {
  return min(frame, format->frames - 1);
}

static bool is_valid_32(const FrameFormat* format, uint key) {
  return (key >= (uint)format->allowed_low) & (key <= (uint)format->allowed_high) &
         ((key < (uint)format->dummy_low) | (key > (uint)format->dummy_high)) &
         ((key < (uint)format->markers_low) | (key > (uint)format->markers_high));
}

static uint integer_key_32(const FrameFormat* format, uint bits) {
  return format->is_signed ? bits ^ SIGN_32 : bits;
}

// One pixel of GROUP_FRAMES frames, for types of up to 32 bits, with the sign extended.
static void load_32(__global const uchar* frames, const FrameFormat* format, uint first_frame,
                    uint pixel, uint* bits) {
#define LOAD_AS(type)                                                                   \
  _Pragma("unroll") for (uint f = 0; f < GROUP_FRAMES; ++f) {                           \
    const ulong start = frame_in_batch(format, first_frame + f) * format->stride_bytes; \
    bits[f] = (uint)((__global const type*)(frames + start))[pixel];                    \
  }
  if (format->element_bytes == 4) {
    LOAD_AS(uint)
  } else if (format->element_bytes == 2 && format->is_signed) {
    LOAD_AS(short)
  } else if (format->element_bytes == 2) {
    LOAD_AS(ushort)
  } else if (format->is_signed) {
    LOAD_AS(char)
  } else {
    LOAD_AS(uchar)
  }
#undef LOAD_AS
}

// For a value that is finite in float32.
static float float_from_float64(ulong bits) {
  const int exponent = (int)(bits >> 52 & 0x7FF) - 1075;
  const float size = ldexp(convert_float_rte((bits & 0xFFFFFFFFFFFFFUL) | 1UL << 52), exponent);
  return (bits & SIGN_64) != 0 ? -size : size;
}

static float judge_64(const FrameFormat* format, ulong bits, uint* suspicion) {
  ulong key = bits;
  float value = (float)bits;
  if (format->is_float) {
    key = bits > SIGN_64 ? ~bits : bits | SIGN_64;
    value = float_from_float64(bits);
  } else if (format->is_signed) {
    key = bits ^ SIGN_64;
    value = (float)as_long(bits);
  }
  *suspicion = (key < format->plausible_low ? SUSPECT_NEGATIVE : 0) |
               (key > format->plausible_high ? SUSPECT_MAXIMUM : 0);
  const bool valid = key >= format->allowed_low && key <= format->allowed_high &&
                     (key < format->dummy_low || key > format->dummy_high) &&
                     (key < format->markers_low || key > format->markers_high);
  return valid ? value : NAN;
}

static float judge_32(const FrameFormat* format, uint key, float value, uint* suspicion) {
  *suspicion = (key < (uint)format->plausible_low ? SUSPECT_NEGATIVE : 0) |
               (key > (uint)format->plausible_high ? SUSPECT_MAXIMUM : 0);
  return is_valid_32(format, key) ? value : NAN;
}

// One pixel of GROUP_FRAMES frames. An invalid one is NaN, and its suspicion means nothing.
static void read_pixel(__global const uchar* frames, const FrameFormat* format, uint first_frame,
                       uint pixel, float* values, uint* suspicions) {
  if (format->element_bytes == 8) {
#pragma unroll
    for (uint f = 0; f < GROUP_FRAMES; ++f) {
      const ulong start = frame_in_batch(format, first_frame + f) * format->stride_bytes;
      values[f] =
          judge_64(format, ((__global const ulong*)(frames + start))[pixel], &suspicions[f]);
    }
    return;
  }
  uint bits[GROUP_FRAMES];
  load_32(frames, format, first_frame, pixel, bits);
  if (format->is_float) {
#pragma unroll
    for (uint f = 0; f < GROUP_FRAMES; ++f) {
      const uint key = bits[f] > SIGN_32 ? ~bits[f] : bits[f] | SIGN_32;
      values[f] = judge_32(format, key, as_float(bits[f]), &suspicions[f]);
    }
  } else {
#pragma unroll
    for (uint f = 0; f < GROUP_FRAMES; ++f) {
      const float value = format->is_signed ? (float)as_int(bits[f]) : (float)bits[f];
      values[f] = judge_32(format, integer_key_32(format, bits[f]), value, &suspicions[f]);
    }
  }
}

static void note_suspicion(uint suspicion, __global FrameFlags* flags) {
  if (suspicion != 0 && (suspicion & ~flags->suspects) != 0) atomic_or(&flags->suspects, suspicion);
}
