// What the augmenting kernels know of a batch.
#pragma once

#include "augment/census.h"
#include "cuda/task.h"

namespace tvr::cuda::augmenter {

inline constexpr int kBlockPixels = 8 * kThreads;

// Every address is on the device.
struct Task {
  View in, out;
  int32_t height, width, out_channels;
  Store store;
  Divisor by_width;

  const augment::Sweep* sweeps;  // round by round
  const augment::Step* steps;
  const augment::Table* tables;
  const int16_t* indices;
  const tvr_erasure* erasures;

  augment::Census* censuses;
  augment::Table* measured;  // three for each census
  augment::Pixel* buffers;

  TVR_HD int32_t pixels() const { return height * width; }
  TVR_HD uint32_t blocks_per_sweep() const { return ceil_div(pixels(), kBlockPixels); }
};

// The sweeps that one launch runs: the first of each image, or the second, and so on.
using Round = augment::Range;

void clear(augment::Census* censuses, int32_t count, void* stream);
void sweep(const Task& task, Round round, void* stream);
// Turns the censuses of a round into tables.
void tabulate(const Task& task, Round round, void* stream);

}  // namespace tvr::cuda::augmenter
