// What the direct, general and block_per_output kernels are told.
#pragma once

#include "cuda/floating/tables.h"

namespace tvr::cuda {

enum class DirectKind { kFloat32, kFloat64, kBlockPerOutput };

// A block makes a tile of outputs, in several planes. For the block_per_output kernel that is a
// single one.
struct DirectShape {
  int64_t all_planes;
  bool lanes_first;  // neighbouring threads take a pixel's channels, rather than a row's pixels
  bool along_rows_first;
  int32_t batch;  // taps of each axis to load at a time; 0 if a window is wide
  SmallDivisor columns, rows, planes;
  Divisor tiles_across, tiles_down, channels, depth;
};

struct DirectTask : VolumeTask {
  DirectShape shape;
};

void launch_direct(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
