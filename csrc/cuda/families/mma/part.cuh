// What a block knows of its work. It lies at the start of shared memory and is read where it is
// needed, because the weights leave no registers to keep it in.
#pragma once

#include "cuda/common/instructions.cuh"
#include "cuda/families/mma/task.h"

namespace tvr::cuda {

struct alignas(16) Part {
  // Line 0 of the inputs that the strip reads, how many those are, and the end of the band's lines.
  const char* src;
  int32_t length, end_line;
  char* dst;
  int32_t value, values;   // of the first pass
  int32_t tile, end_tile;  // of the second
  int32_t origin, packet;  // the first input that it reads, and the first packet that it makes
  Band safe;               // see Source::safe_lines
  uint32_t first_lead;     // and Source::lead
};

struct Block {
  MmaTask task;
  Part part;
  alignas(16) int32_t offsets[kMmaWarps][4];  // of each warp's tiles in a stage
};
static_assert(sizeof(Block) <= kMmaHeaderBytes && sizeof(Task) <= kMmaHeaderBytes);

}  // namespace tvr::cuda
