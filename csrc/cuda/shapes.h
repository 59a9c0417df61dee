// How each kernel divides a job among blocks and threads. Each function completes the task.
#pragma once

#include <optional>

#include "cuda/task.h"

namespace tvr::cuda {

// The part of the GPU that a job should keep busy.
struct GpuShare {
  double multiprocessors;
  int32_t shared_bytes;  // of each
  bool alone;            // the only job of its call

  // How many blocks fit on a multiprocessor, where registers allow `most`.
  int32_t resident(int32_t block_bytes, int32_t most) const {
    return clamp(shared_bytes / (block_bytes + 1024), 1, most);
  }
};

// The height of a launch's last blocks, over the average.
inline constexpr double kTapered = 0.25, kEven = 1;

struct Grid {
  int64_t blocks;
  int32_t shared_bytes;
  int32_t flavour = 0;  // one kernel's tasks share a launch if these are equal
};

// With less than `few_units` to move, each thread gets as little as can be.
Grid shape_gather(Task& task, const Store& store, double few_units);

enum class DirectKind { kOwnTables, kSharedTables, kTeam };
Grid shape_direct(Task& task, DirectKind kind);

// The first is for jobs that sum along the rows first, and the second for the others. They leave
// the task as it was, and return nothing, if its strides or windows do not suit.
std::optional<Grid> shape_march(Task& task, const Store& store, GpuShare gpu);
std::optional<Grid> shape_funnel(Task& task, const Store& store, GpuShare gpu);

// Give the task's tables the largest sizes that those two could, whatever the dtype and the
// strides. False if the kernel would never take it.
bool bound_march(Task& task);
bool bound_funnel(Task& task);

// The order of the two filters. Crops, batching and strides do not change it.
bool sums_along_rows_first(const Job& job);

// The largest power of two, up to `limit`, that divides all `values`.
inline int32_t common_alignment(int32_t limit, std::initializer_list<int64_t> values) {
  int64_t bits = limit;
  for (const int64_t value : values) bits |= value;
  return static_cast<int32_t>(bits & -bits);
}

inline int64_t address_of(const View& view) { return reinterpret_cast<intptr_t>(view.data); }

// The most bytes, up to a chunk, to which `view` is aligned at the start of each slice of `lanes`
// channels, and at every `stride` elements from there. An image's last slice ends with its
// channels.
inline int32_t slice_alignment(const Job& job, const View& view, int64_t size, int32_t lanes,
                               int64_t stride) {
  return common_alignment(
      kChunk,
      {address_of(view), stride * size, job.images > 1 ? view.n * size : 0,
       (job.channels - lanes) * view.c * size, lanes < job.channels ? lanes * view.c * size : 0});
}

inline int64_t output_count(const Job& job) {
  return int64_t{job.images} * job.channels * job.y.out_size() * job.x.out_size();
}

// From the source's first element to its last.
inline int64_t elements_spanned(const Job& job) {
  return (job.images - 1) * job.src.n + (job.channels - 1) * job.src.c +
         (job.y.in_size() - 1) * job.src.y + (job.x.in_size() - 1) * job.src.x + 1;
}

// The size of the fewest equal parts of `total` that are no larger than `at_most`.
inline int32_t even_share(int32_t total, int32_t at_most) {
  return ceil_div(total, ceil_div(total, at_most));
}

}  // namespace tvr::cuda
