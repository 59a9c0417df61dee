// What the families share when they divide a job among blocks and threads.
#pragma once

#include <algorithm>

#include "cuda/common/bands.h"
#include "cuda/task.h"

namespace tvr::cuda {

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

// The largest power of two, up to `limit`, that divides all `values`.
inline int32_t common_alignment(int32_t limit, std::initializer_list<int64_t> values) {
  int64_t bits = limit;
  for (const int64_t value : values) bits |= value;
  return static_cast<int32_t>(bits & -bits);
}

inline int64_t address_of(const View& view) { return reinterpret_cast<intptr_t>(view.data); }

// The most bytes, up to a chunk, to which `view` is aligned at the start of each slice of `lanes`
// channels, and at every `stride` elements from there; in a volume, at every `plane` too. An
// image's last slice ends with its channels.
inline int32_t slice_alignment(const Job& job, const View& view, int64_t size, int32_t lanes,
                               int64_t stride, int64_t plane = 0) {
  const int64_t steps = stride | plane | (job.images > 1 ? view.n : 0) |
                        (lanes < job.channels ? lanes * view.c : 0) |
                        (job.channels - lanes) * view.c;
  return common_alignment(kChunk, {address_of(view), steps * size});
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

inline const char* source_end(const Job& job, const Store& store) {
  const int64_t bytes = elements_spanned(job) * element_size(store.from);
  return reinterpret_cast<const char*>(address_of(job.src) + bytes);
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
  if (std::exchange(job.y.flip, false)) job.dst.y = -job.dst.y;
  if (std::exchange(job.x.flip, false)) job.dst.x = -job.dst.x;
  return job;
}

// A launch has blocks to fill the GPU this many times. Each block has a start-up to pay.
inline constexpr double kWaves = 2;

// The height of a launch's last blocks, over the average.
inline constexpr double kTapered = 0.25, kEven = 1;

// The bands of one image of a batch, where `at_once` fill its share of the GPU. If that makes them
// short, a second wave would cost more in start-ups than it gains by an even end.
inline double bands_in_batch(int32_t height, double at_once) {
  return clamp(height / 14.0, at_once, kWaves * at_once);
}

// About `count` bands, of a few rows at least. The last has `last_share` of their average height.
inline Bands plan_bands(int32_t height, double count, double last_share) {
  constexpr int32_t kLeastRows = 4;
  const int32_t most = std::max(height / kLeastRows, 1);
  const auto n = static_cast<int32_t>(clamp(std::round(count), 1.0, 1.0 * most));
  const double average = 1.0 * height / n, last = clamp(kLeastRows / average, last_share, 1.0);
  return {n, height, static_cast<float>(last * average),
          static_cast<float>((1 - last) * average / n)};
}

}  // namespace tvr::cuda
