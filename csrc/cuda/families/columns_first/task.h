// What the columns_first kernel is told.
#pragma once

#include "cuda/floating/line.h"

namespace tvr::cuda {

// A block makes `columns` pixels of `planes` slices, in one band. Its shared memory is
// a Quad of four rows for each slot of each lane, then the parts whose places are named here.
struct ColumnsFirstShape {
  int32_t columns, planes, warps;
  int32_t lane_slots;
  int32_t run_bits;  // 1, 2, 4 or 8 neighbouring threads take neighbouring pixels of one lane
  int32_t weights_at, rings_at, items_at;
  Bands bands;
  Divisor strips, plane_groups;
  SmallDivisor lanes, runs;
};

// Source values per thread.
TVR_HD constexpr int values_per_thread(int depth, bool wide) { return depth == 6 && wide ? 6 : 8; }
// As many as the registers of a multiprocessor hold.
TVR_HD constexpr int resident_warps(int depth, bool wide) {
  return depth + 2 * wide <= 4 ? 20 : 16;
}

// One value of an output row. The first two are bytes into shared memory.
struct alignas(8) RowItem {
  uint16_t slots, weights;
  int32_t dst;  // bytes from the block's first
};

struct ColumnsFirstTask : StreamTask {
  ColumnsFirstShape shape;
};

void launch_columns_first(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
