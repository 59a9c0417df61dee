// What the kernel for OpenCV's arithmetic is told.
#pragma once

#include "cuda/task.h"

namespace tvr::cuda {

// A block makes a tile of one slice: `rows` x `pixels` outputs in `lanes` channels. A thread has
// the same few values of every row. Three warps share out whole pixels of 1 to 4 channels.
inline constexpr int kTwoTapsThreads = 3 * kWarp, kTwoTapsValues = 4;
inline constexpr int kTwoTapsResidentBlocks = 8;  // on a multiprocessor

// The tile's source comes through shared memory in stages, each for a few rows of outputs. One
// stage is in use while the next arrives. A stage has a slot for each of its source rows.
struct Stages {
  int32_t bytes;       // of one; 0 if the source is read where it lies
  int32_t pitch;       // from slot to slot
  int32_t per_output;  // slots for each output row; 0 if they hold all rows from first to last
  SmallDivisor rows;   // of outputs
  SmallDivisor side_by_side;  // threads that copy one slot
  const char* src_end;        // one past the last element
};

struct TwoTapsTask {
  Job job;  // with no flips
  Stages stages;
  int32_t rows;   // no more than there are threads
  bool by_pixel;  // values are counted pixel by pixel, as `dst` has them, or else lane by lane
  bool packs;     // a thread's values are neighbours, and one store
  SmallDivisor lanes, pixels;
  Divisor tiles_across, tiles_down, slices;  // `slices` in an image
};

void launch_two_taps(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
