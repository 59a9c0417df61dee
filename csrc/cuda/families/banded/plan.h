// The steps of plan.cpp that have files of their own. Each fills in more of a task.
#pragma once

#include <optional>

#include "cuda/families/banded/task.h"

namespace tvr::cuda::banded {

// Its weights then take several times as long to work out.
inline bool needs_sines(const Axis& axis) {
  return axis.interpolation == TVR_LANCZOS || axis.interpolation == TVR_HAMMING;
}

// How blocks share a job.
enum class Sharing {
  kInBatch,  // by time, along with other jobs
  kByTime,
  // Each takes one section of one slice, and so writes its tables once. Neighbours read the same
  // rows at the same time, so the cache serves the columns that they have in common.
  kBySections,
};

struct Cut {
  Sharing sharing;
  int32_t most_bands = INT32_MAX;  // of a section
  int32_t columns = 0;             // of a tile
};

// Cuts the job into the widest even strips that fit the task's block, and into sections. False if
// none fit. `job` still has its flips.
bool cut_into_panels(const Job& job, const Store& store, Cut cut, BandedTask& task);

// Counts the task's ticks. Returns the nanoseconds that it should take, which in a batch are those
// of one block; or nothing if it is too long to count.
std::optional<double> share_among_blocks(Sharing sharing, BandedTask& task);

}  // namespace tvr::cuda::banded
