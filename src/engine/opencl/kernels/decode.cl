// Bitshuffle-LZ4 chunks to plain frames: a work-group of LANES items for each block. All its items
// parse the same bytes, and so reach the same barriers, and they share the copying.
//
// With ON_CHIP, a block is copied to the end of a buffer in local memory and decoded to its start.
// Without, it may have any size, and its planes are in global memory.

#if ON_CHIP
#define BLOCK_MEMORY __local
#define BLOCK_FENCE CLK_LOCAL_MEM_FENCE
#else
#define BLOCK_MEMORY __global
#define BLOCK_FENCE CLK_GLOBAL_MEM_FENCE
#endif

// No valid block of the usual size is longer than this.
#define LONGEST_PACKED_BYTES (USUAL_BLOCK_BYTES + USUAL_BLOCK_BYTES / 255 + 16)

typedef struct {
  uint literals_from;
  uint literals;
  uint match_offset;
  // 0 in the last sequence, and in one that is not valid.
  uint match_bytes;
  uint next;
  uint valid;
} Sequence;

// Adds the continuation bytes of a length. False if they run past `in_end`, or it passes `limit`.
static bool read_long_length(BLOCK_MEMORY const uchar* in, uint* next, uint in_end, uint limit,
                             uint* total) {
  uint part = 255;
  while (part == 255 && *next < in_end && *total <= limit) {
    part = in[(*next)++];
    *total += part;
  }
  return part != 255 && *total <= limit;
}

// All that a valid sequence reads and writes lies within bounds. Any other copies nothing.
static Sequence parse_sequence(BLOCK_MEMORY const uchar* in, uint next, uint in_end, uint written,
                               uint out_end) {
  const Sequence refused = {next, 0, 0, 0, next, 0};
  if (next >= in_end) return refused;
  const uint token = in[next++];
  uint literals = token >> 4;
  if (literals == LZ4_LONG_LENGTH && !read_long_length(in, &next, in_end, out_end, &literals))
    return refused;
  if (literals > in_end - next || literals > out_end - written) return refused;
  Sequence sequence = {next, literals, 0, 0, 0, 1};
  const uint match_start = written + literals;
  next += literals;
  if (match_start + LZ4_LAST_MATCH_START > out_end || next + 2 > in_end) {
    if (match_start != out_end || next != in_end) return refused;
    return sequence;
  }

  sequence.match_offset = in[next] | (uint)in[next + 1] << 8;
  next += 2;
  uint match_bytes = token & 0xF;
  if (match_bytes == LZ4_LONG_LENGTH && !read_long_length(in, &next, in_end, out_end, &match_bytes))
    return refused;
  sequence.match_bytes = match_bytes + LZ4_SHORTEST_MATCH;
  sequence.next = next;
  // An offset of 0 wraps round and fails too.
  if (sequence.match_offset - 1 >= match_start) return refused;
  if (sequence.match_bytes + LZ4_LAST_LITERALS > out_end - match_start) return refused;
#if ON_CHIP
  // Only a block with more input left than its output could hold catches up with that input.
  if (match_start + sequence.match_bytes > next) return refused;
#endif
  return sequence;
}

// Reads only what lies before `to`, however long the match is, and so needs no barrier within.
static void copy_match(BLOCK_MEMORY uchar* to, uint offset, uint count) {
  const uint lane = (uint)get_local_id(0);
  BLOCK_MEMORY const uchar* from = to - offset;
  if (offset >= count) {
    for (uint i = lane; i < count; i += LANES) to[i] = from[i];
  } else if ((offset & (offset - 1)) == 0 && offset <= LANES) {
    const uchar repeated = from[lane & (offset - 1)];
    for (uint i = lane; i < count; i += LANES) to[i] = repeated;
  } else {
    const uint advance = LANES % offset;
    uint phase = lane % offset;
    for (uint i = lane; i < count; i += LANES) {
      to[i] = from[phase];
      phase += advance;
      if (phase >= offset) phase -= offset;
    }
  }
}

// True if in[next, in_end) decodes to exactly `out_end` bytes, which all items can then read.
static bool decode_lz4(BLOCK_MEMORY const uchar* in, uint next, uint in_end,
                       BLOCK_MEMORY uchar* out, uint out_end) {
  const uint lane = (uint)get_local_id(0);
  uint written = 0;
  Sequence sequence;
  do {
    sequence = parse_sequence(in, next, in_end, written, out_end);
    // In one buffer, literals move in parts that do not overlap their source.
    const uint part_bytes = ON_CHIP ? sequence.literals_from - written : sequence.literals;
    uint done = 0;
    do {
      barrier(BLOCK_FENCE);
      const uint part_end = min(done + part_bytes, sequence.literals);
      for (uint i = done + lane; i < part_end; i += LANES)
        out[written + i] = in[sequence.literals_from + i];
      done = part_end;
    } while (done < sequence.literals);
    barrier(BLOCK_FENCE);
    written += sequence.literals;
    copy_match(out + written, sequence.match_offset, sequence.match_bytes);
    written += sequence.match_bytes;
    next = sequence.next;
  } while (sequence.match_bytes != 0);
  return sequence.valid != 0;
}

// Transposes the 8x8 bit matrix whose rows are the bytes of `bits`.
static ulong transpose_bits(ulong bits) {
  ulong swapped = (bits ^ (bits >> 7)) & 0x00AA00AA00AA00AAUL;
  bits ^= swapped ^ (swapped << 7);
  swapped = (bits ^ (bits >> 14)) & 0x0000CCCC0000CCCCUL;
  bits ^= swapped ^ (swapped << 14);
  swapped = (bits ^ (bits >> 28)) & 0x00000000F0F0F0F0UL;
  return bits ^ swapped ^ (swapped << 28);
}

// Each item turns one byte of every plane into 8 pixels.
static void unshuffle(BLOCK_MEMORY const uchar* planes, uint elements, uint element_bytes,
                      __global uchar* pixels) {
  const uint plane_bytes = elements / 8;
  for (uint column = (uint)get_local_id(0); column < plane_bytes; column += LANES) {
    uint8 octet = (uint8)(0);
    for (uint byte = 0; byte < element_bytes; ++byte) {
      ulong rows = 0;
#pragma unroll
      for (uint bit = 0; bit < 8; ++bit)
        rows |= (ulong)planes[(8 * byte + bit) * plane_bytes + column] << (8 * bit);
      if (rows != 0) octet |= convert_uint8(as_uchar8(transpose_bits(rows))) << (uint8)(8 * byte);
    }
    if (element_bytes == 4) {
      ((__global uint8*)pixels)[column] = octet;
    } else if (element_bytes == 2) {
      ((__global ushort8*)pixels)[column] = convert_ushort8(octet);
    } else {
      ((__global uchar8*)pixels)[column] = convert_uchar8(octet);
    }
  }
}

// The work-groups are blocks by frames. `large_blocks` is laid out like `frames`.
__kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void decode_blocks(
    __global const uchar* upload, ulong tasks_offset, ulong block_table_offset, uint frame_pixels,
    uint element_bytes, __global uchar* frames, ulong stride_bytes, __global uchar* large_blocks,
    __global FrameFlags* flags) {
#if ON_CHIP
  __local uint4 buffer[BLOCK_BUFFER_BYTES / 16];
#endif
  const uint lane = (uint)get_local_id(0);
  const uint block = (uint)get_group_id(0);
  const uint frame = (uint)get_group_id(1);
  const ChunkTask task = ((__global const ChunkTask*)(upload + tasks_offset))[frame];
  __global const uchar* chunk = upload + task.chunk_offset;
  __global const uint* offsets =
      (__global const uint*)(upload + block_table_offset) + task.first_table_entry;
  const uint shuffled = frame_pixels / 8 * 8;

  if (block == 0 && task.block_elements != 0) {
    __global uchar* leftover = frames + frame * stride_bytes + shuffled * element_bytes;
    for (uint i = lane; i < (frame_pixels - shuffled) * element_bytes; i += LANES)
      leftover[i] = chunk[offsets[task.blocks] + i];
  }

  // A block that the frame lacks gets no input, so that no barrier stands under a condition.
  const bool exists = block < task.blocks;
  const uint first = exists ? block * task.block_elements : 0;
  const uint elements = min(task.block_elements, shuffled - first);
  const ulong place = frame * stride_bytes + first * element_bytes;
  const uint begin = exists ? offsets[block] + BLOCK_LENGTH_BYTES : 0;
  uint end = exists ? offsets[block + 1] : 0;
#if ON_CHIP
  if (end - begin > LONGEST_PACKED_BYTES) end = begin;
  const uint vectors = (end + 15) / 16 - begin / 16;
  const uint first_vector = BLOCK_BUFFER_BYTES / 16 - vectors;
  for (uint i = lane; i < vectors; i += LANES)
    buffer[first_vector + i] = ((__global const uint4*)chunk)[begin / 16 + i];
  barrier(CLK_LOCAL_MEM_FENCE);
  __local uchar* planes = (__local uchar*)buffer;
  const uint next = first_vector * 16 + begin % 16;
  const bool decoded =
      decode_lz4(planes, next, next + (end - begin), planes, elements * element_bytes);
#else
  __global uchar* planes = large_blocks + place;
  const bool decoded = decode_lz4(chunk, begin, end, planes, elements * element_bytes);
#endif
  if (decoded) unshuffle(planes, elements, element_bytes, frames + place);
  if (exists && !decoded && lane == 0) atomic_max(&flags[frame].bad_block_complement, ~block);
}
