// Adds frames of integers of up to 32 bits to the sums of each pixel over the stack, exactly.

// As in stack_sums.cpp. All bits are 0 before the first frame.
typedef struct {
  long sum;
  ulong squares_low;
  long largest;
  uint squares_high;
  uint count;
} IntegerSums;

// Takes the frames that were sent and could be decoded.
__kernel void add_frames(__global const uchar* frames, FrameFormat given_format, ulong sent_frames,
                         __global const FrameFlags* flags, uint pixels,
                         __global IntegerSums* sums) {
  const FrameFormat format = given_format;
  const uint pixel = (uint)get_global_id(0);
  if (pixel >= pixels) return;
  IntegerSums own = sums[pixel];
  for (uint first = 0; first < format.frames; first += GROUP_FRAMES) {
    uint bits[GROUP_FRAMES];
    load_32(frames, &format, first, pixel, bits);
#pragma unroll
    for (uint f = 0; f < GROUP_FRAMES; ++f) {
      if ((sent_frames >> (first + f) & 1) == 0 || flags[first + f].bad_block_complement != 0 ||
          !is_valid_32(&format, integer_key_32(&format, bits[f]))) {
        continue;
      }
      const long value = format.is_signed ? (long)as_int(bits[f]) : (long)bits[f];
      const ulong square = (ulong)value * (ulong)value;
      own.sum += value;
      own.squares_low += square;
      own.squares_high += own.squares_low < square ? 1 : 0;
      own.largest = own.count == 0 ? value : max(own.largest, value);
      ++own.count;
    }
  }
  sums[pixel] = own;
}
