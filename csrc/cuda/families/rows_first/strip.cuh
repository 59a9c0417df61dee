// Which values of a row a warp makes, and where each of its threads finds and puts its own.
#pragma once

#include "cuda/families/rows_first/task.h"
#include "cuda/floating/ring.cuh"
#include "cuda/floating/tables.cuh"

namespace tvr::cuda::rows_first {

// One of a thread's columns: a value of each output row, or several of one pixel's.
struct Column {
  int32_t x, lane, channel;
  int32_t at;   // where its window starts in the line
  int32_t dst;  // bytes from the first slice's first
};

// A warp's part of its task.
template <int kColumns>
struct Strip {
  Band band;
  char* dst;
  int32_t values;  // not counting those beyond the end of a row
  Column columns[kColumns];
};

// A thread's part of a strip: kColumns columns of kLanes values each.
template <class Element, int kLanesOfColumn, int kColumnCount>
struct Columns {
  using T = Element;
  static constexpr int kLanes = kLanesOfColumn, kColumns = kColumnCount,
                       kValues = kLanes * kColumns;
  static constexpr bool kTriples = kLanes == 3;
  int32_t strip_values;

  // A column of triples costs so much that those beyond the strip are skipped.
  __device__ __forceinline__ bool is_live(int q) const {
    return !kTriples || q == 0 || q * kLanes * kWarp < strip_values;
  }
};

// Columns beyond the end of a strip, a row or the job repeat the last, which spares every store a
// test. The strip starts at `first_value` of the first of `slices`, and `last_slice` ends the job.
template <class T, int kLanes, bool kConverts, bool kMayBeTriples>
__device__ __forceinline__ Column locate_column(const RowsFirstTask& task, const Slices& slices,
                                                int dst_size, int32_t first_value,
                                                uint32_t last_slice, int q) {
  const LineShape& line = task.line;
  const RowsFirstShape& shape = task.shape;
  const bool triples = kMayBeTriples && shape.variant >= kFirstOfTriples;
  const int32_t lanes = triples ? 3 : kLanes, pack = lanes > 1 ? lanes : 1 << shape.pack_bits;
  const int32_t in_pack = lanes > 1 ? 0 : q & (pack - 1);
  const int32_t in_strip = (q * lanes - in_pack) * kWarp + threadIdx.x * pack;
  uint32_t slice = first_value + min(in_strip, shape.values - pack);
  const int32_t value = shape.period.split(slice), last_value = shape.row_values - pack;
  uint32_t x = (slice > last_slice ? last_value : min(value, last_value)) + in_pack;
  slice = min(slice, last_slice);
  const int32_t lane = line.lanes.split(x);
  const int32_t pixel =
      __ldg(&WindowRecord<float>::in(task.tables.columns, task.job.x.taps, x).first());
  const View& dst = task.job.dst;
  const uint32_t to =
      (x * static_cast<uint32_t>(dst.x) + lane * static_cast<uint32_t>(dst.c)) * dst_size;
  const uint32_t at = slice * line.slice_pitch.value + slices.lead(slice) +
                      (pixel - line.left) * line.pixel_pitch.value + lane * sizeof(T);
  return {static_cast<int32_t>(x), lane, kConverts ? slices.channel(slice) + lane : 0,
          static_cast<int32_t>(at), slices.dst(slice) + static_cast<int32_t>(to)};
}

}  // namespace tvr::cuda::rows_first
