// How the two streaming kernels, rows_first and columns_first, see the source. `size` is that of
// its element.
#pragma once

#include "cuda/common/bands.h"
#include "cuda/floating/tables.h"

namespace tvr::cuda {

// A job is cut into slices of `lanes` channels that lie side by side in memory: a plane, an
// interleaved image, or part of one with many channels. The last slice of an image may overlap the
// one before. The kernels see one row of consecutive slices as a single run of bytes, the line:
//
//   | slice 0                                  | slice 1
//   |..[lanes] [lanes] [lanes] [lanes] ........|.....[lanes] [lanes]
//      '-------' pixel_pitch                   '- slice_pitch
//
// Every value keeps its address modulo kChunk, so the line is filled by copying whole chunks. The
// gaps leave room for that.
struct LineShape {
  const char* src_end;  // one past the last element
  int32_t left;         // the first source pixel that is read
  int32_t pixels;       // of a slice in the line
  int32_t all_slices;
  int32_t skip;   // the bytes of a source pixel that the line leaves out
  int32_t shift;  // the most by which a later row's values lie further along
  Divisor lanes, slices, pixel_pitch, slice_pitch;  // `slices` in an image
};

struct StreamTask : FloatTask {  // whose job has no flips
  LineShape line;
  CellTables cells;  // for the columns_first kernel
};

// A warp copies a chunk per thread at a time.
inline constexpr int kSweep = kWarp * kChunk;

// The stages in a warp's ring: one in use, and the rest on their way.
TVR_HD constexpr int ring_stages(int element_size) { return element_size == 4 ? 2 : 3; }

}  // namespace tvr::cuda
