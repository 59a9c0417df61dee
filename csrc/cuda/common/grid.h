// What the families share when they divide a job among blocks and threads.
#pragma once

#include <algorithm>

#include "core/job.h"
#include "cuda/common/divisor.h"

namespace tvr::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 256;

// The widest load, store or background copy, and a line of the caches, in bytes.
inline constexpr int kChunk = 16, kCacheLine = 128;

// Dynamic shared memory per block. With the little static memory, it fits the 64 KB of sm_75, or
// the 99 KB that every later card grants.
inline constexpr int32_t kMaxSharedBytes = 63 * 1024, kMaxSharedBytesFromSm80 = 98 * 1024;

// Leaves 32-bit sums of a few extents room to spare.
inline constexpr int32_t kMaxExtent = 1 << 27;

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

struct Grid {
  int64_t blocks;
  int32_t shared_bytes;
  int32_t flavour = 0;  // one family's tasks share a launch if these are equal
};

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

// The same for each plane of a volume, or for an image if `plane` is 0.
inline int32_t slice_alignment(const Job& job, const View& view, int64_t size, int32_t lanes,
                               int64_t stride, int64_t plane) {
  return common_alignment(slice_alignment(job, view, size, lanes, stride), {plane * size});
}

inline int64_t output_count(const Job& job) {
  return int64_t{job.images} * job.channels * job.y.out_size() * job.x.out_size();
}

// The channels that lie side by side in the source.
inline int32_t adjacent_channels(const Job& job) {
  return job.src.c == 1 && job.src.x >= job.channels ? job.channels : 1;
}

// Whether most inputs lie between the windows, so that a kernel should not read them all.
inline bool is_sparse(const Axis& axis) { return axis.stride() > 3.0 * axis.taps; }

// From the source's first element to its last.
inline int64_t elements_spanned(const Job& job) {
  return (job.images - 1) * job.src.n + (job.channels - 1) * job.src.c +
         (job.y.in_size() - 1) * job.src.y + (job.x.in_size() - 1) * job.src.x + 1;
}

inline int64_t elements_spanned(const Job& job, const std::optional<Depth>& depth) {
  return elements_spanned(job) + (depth ? (depth->axis.in_size() - 1) * depth->src : 0);
}

// Memory that is also being written to is faster if it is read in bursts. So where `blocks` pass
// through the source in order, each can ask for this many bytes at once: see prefetch_share().
inline int32_t source_share(const Job& job, const Request& request, int64_t blocks) {
  const int64_t bytes = elements_spanned(job, request.depth) * element_size(request.store.from);
  const int64_t whole = std::max<int64_t>(bytes - (-address_of(job.src) & (kChunk - 1)), 0);
  const int64_t share = whole / blocks / kChunk * kChunk;
  return share <= 40 << 10 ? static_cast<int32_t>(share) : 0;  // more would crowd the cache
}

// The size of the fewest equal parts of `total` that are no larger than `at_most`.
inline int32_t even_share(int32_t total, int32_t at_most) {
  return ceil_div(total, ceil_div(total, at_most));
}

// The same job with its flips turned into negative strides of `dst`.
inline Job without_flips(Job job, const Store& store) {
  const auto last = [](const Axis& axis) { return axis.flip ? axis.out_size() - 1 : 0; };
  job.dst.advance(job.place(store.patches, last(job.y), last(job.x)), store.to);
  for (auto [axis, stride] : {std::pair{&job.y, &job.dst.y}, std::pair{&job.x, &job.dst.x}}) {
    if (axis->flip) *stride = -*stride;
    axis->flip = false;
  }
  return job;
}

}  // namespace tvr::cuda
