// What the line kernel is told.
#pragma once

#include "cuda/task.h"

namespace tvr::cuda {

inline constexpr int kLineThreads = 128;

// A thread makes the same output of this many channels at most.
inline constexpr int kLineChannels = 8;

struct LineTask {
  Job job;
  float top_up;
  Divisor tiles, groups;  // along a line, and of channels
};

void launch_line(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
