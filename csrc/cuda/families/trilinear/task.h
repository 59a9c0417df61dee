// What the trilinear kernel is told.
#pragma once

#include "cuda/task.h"

namespace tvr::cuda {

inline constexpr int kTrilinearThreads = 128;

// A thread's weights take as long as six outputs, and far longer on a card that is slow at float64.
// So it makes several, and there are few threads.
inline constexpr int32_t kMostVolumesPerThread = 16, kThreadsPerMultiprocessor = 768;

// A volume is one channel of one image. A thread makes the same voxel of several.
struct TrilinearTask {
  Job job;
  Depth depth;
  int32_t voxels;  // of a resized volume
  int32_t volumes, volumes_per_thread;
  Divisor width, height, tiles, channels;
};

void launch_trilinear(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
