// How each kernel divides a job among blocks and threads. Each function completes the task.
#pragma once

#include <optional>

#include "cuda/task.h"

namespace tvr::cuda {

struct Grid {
  int64_t blocks;
  int32_t shared_bytes;
};

Grid shape_gather(Task& task, const Store& store);
Grid shape_direct(Task& task, bool block_per_item);

// Nothing if the strides or the windows do not suit the tile kernel. `multiprocessors` is the job's
// share of the GPU, which it should keep busy.
std::optional<Grid> shape_tile(Task& task, const Store& store, double multiprocessors);

// Whether the filters are narrow enough for the march kernel. Crops and batching do not change it.
bool suits_march(const Job& job);

// For a job that suits it. Nothing if the strides do not.
std::optional<Grid> shape_march(Task& task, const Store& store, double multiprocessors);

inline const char* end_of_source(const Job& job, int64_t element_size) {
  const int64_t last = (job.images - 1) * job.src.n + (job.channels - 1) * job.src.c +
                       (job.y.in_size() - 1) * job.src.y + (job.x.in_size() - 1) * job.src.x;
  return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(job.src.data) +
                                       (last + 1) * element_size);
}

// Cuts the job into slices of `lanes` channels.
Slices make_slices(const Job& job, int32_t lanes, const Store& store);

// The largest power of two, up to `limit`, that divides all `values`.
inline int32_t common_alignment(int32_t limit, std::initializer_list<int64_t> values) {
  int64_t bits = limit;
  for (const int64_t value : values) bits |= value;
  return static_cast<int32_t>(bits & -bits);
}

inline int64_t address_of(const View& view) { return reinterpret_cast<intptr_t>(view.data); }

}  // namespace tvr::cuda
