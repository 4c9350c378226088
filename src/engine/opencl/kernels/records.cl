// The records of gpu/device_data.hpp. Every program begins with this file.

// No result may depend on what a compiler chose to fuse.
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  uint first_step;
  uint steps;
} Bundle;

typedef struct {
  ulong chunk_offset;
  uint first_table_entry;
  uint blocks;
  uint block_elements;
  uint padding;
} ChunkTask;

typedef struct {
  uint suspects;
  uint bad_block_complement;
} FrameFlags;
