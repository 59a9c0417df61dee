// Writes and reads the weight tables that task.h describes.
#pragma once

#include "cuda/device.cuh"

namespace tvr::cuda {

template <class Real>
struct alignas(16) GroupWeights {
  Real row[kGroup];
};

template <class Real>
struct RowRecord {
  char* bytes;
  int32_t capacity;

  static __device__ RowRecord in(char* table, int32_t capacity, int32_t group) {
    return {table + group * row_record_bytes(capacity, sizeof(Real)), capacity};
  }
  __device__ RowHeader& header() const { return *reinterpret_cast<RowHeader*>(bytes); }
  __device__ int32_t* rows() const { return reinterpret_cast<int32_t*>(bytes + sizeof(RowHeader)); }
  __device__ GroupWeights<Real>* weights() const {
    return reinterpret_cast<GroupWeights<Real>*>(rows() + capacity);
  }
};

template <class Real>
struct ColumnRecord {
  Real* slots;

  static __device__ ColumnRecord in(char* table, int32_t taps, int64_t column) {
    return {reinterpret_cast<Real*>(table) + column * column_record_slots(taps)};
  }
  __device__ int32_t& first() const { return *reinterpret_cast<int32_t*>(slots); }
  __device__ Real* weights() const { return slots + 1; }
};

struct WindowRecord {
  char* bytes;

  static __device__ WindowRecord in(char* table, int32_t taps, int64_t output) {
    return {table + output * window_record_bytes(taps)};
  }
  __device__ Window& window() const { return *reinterpret_cast<Window*>(bytes); }
  __device__ float* weights() const { return reinterpret_cast<float*>(bytes + sizeof(Window)); }
};

// Threads that share one output's taps. It depends on the axis alone, so that sums have one order.
TVR_HD int table_parts(const Axis& axis) {
  const double width = axis.transposed ? axis.taps : 2 * axis.support;
  return width <= 4 ? 1 : (width <= 8 ? 2 : (width <= 16 ? 4 : 8));
}

// One thread's share of an output. Four neighbouring threads take the four outputs of a group, and
// `parts` such quads, all in one warp, the same group.
struct Share {
  const Axis& axis;
  const double* totals;
  int parts, part, member;
  int32_t group;  // counted from the first that the caller asked for
  int64_t output;
  Window window;
  double reciprocal;

  __device__ double weight(int32_t j) const {
    if (j < window.first || j >= window.end()) return 0;
    const double raw = axis.raw_weight(static_cast<int32_t>(output), j);
    return needs_totals(axis) ? raw / totals[j] : raw * reciprocal;
  }
};

__device__ __forceinline__ double shared_total(const Axis& axis, int32_t output, int part,
                                               int parts) {
  double total = axis.total(output, part, parts);
  for (int hop = 1; hop < parts; hop *= 2) total += __shfl_xor_sync(~0u, total, kGroup * hop);
  return total;
}

// Calls body(share) for outputs from `first` on, in `groups` groups, and perhaps a few more so that
// warps stay whole. The caller is thread `thread` of `threads`.
template <class Body>
__device__ __forceinline__ void for_each_share(const Axis& axis, const double* totals,
                                               int32_t first, int32_t groups, int64_t thread,
                                               int64_t threads, Body body) {
  const int parts = table_parts(axis), team_bits = __ffs(kGroup * parts) - 1;
  for (; thread < round_up(int64_t{groups} << team_bits, 32); thread += threads) {
    const int member = thread % kGroup, part = thread / kGroup & (parts - 1);
    const auto group = static_cast<int32_t>(thread >> team_bits);
    const int64_t output = first + int64_t{group} * kGroup + member;
    const auto real_output = static_cast<int32_t>(clamp<int64_t>(output, 0, axis.out_size() - 1));
    Window window = axis.window(real_output);
    if (output != real_output) window.count = 0;
    const double reciprocal =
        axis.antialias && !axis.transposed ? 1 / shared_total(axis, real_output, part, parts) : 1;
    body(Share{axis, totals, parts, part, member, group, output, window, reciprocal});
  }
}

// Writes the records of `groups` row groups from `first_group` on, at the start of `table`.
template <class Real>
__device__ __forceinline__ void write_rows(const Task& task, char* table, int32_t first_group,
                                           int32_t groups, int64_t thread, int64_t threads) {
  const Axis& axis = task.job.y;
  const int32_t capacity = task.tables.capacity;
  for_each_share(axis, task.tables.y_totals, first_group * kGroup, groups, thread, threads,
                 [&](const Share& share) {
                   // The union of the four windows, as up to four runs of rows.
                   int32_t starts[kGroup], lengths[kGroup], count = 0, end = 0, first = 0;
#pragma unroll
                   for (int i = 0; i < kGroup; ++i) {
                     const int member = axis.flip ? kGroup - 1 - i : i;
                     const Window window{__shfl_sync(~0u, share.window.first, member, kGroup),
                                         __shfl_sync(~0u, share.window.count, member, kGroup)};
                     starts[i] = max(window.first, end);
                     lengths[i] = max(window.end() - starts[i], 0);
                     if (count == 0) first = window.first;
                     if (lengths[i] > 0) end = window.end();
                     count += lengths[i];
                   }
                   if (share.group >= groups) return;

                   const int32_t phase = (first - int64_t{axis.box_start}) & (kSumBlock - 1);
                   const int32_t last = count > 0 ? end - 1 : first;
                   const auto record = RowRecord<Real>::in(table, capacity, share.group);
                   if (share.member == 0 && share.part == 0) {
                     const int32_t block_end = is_wide(axis) ? kSumBlock - phase : capacity;
                     record.header() = {count, block_end, first, last};
                   }
                   for (int32_t entry = share.part; entry < capacity; entry += share.parts) {
                     int32_t rest = entry, row = last;
#pragma unroll
                     for (int i = 0; i < kGroup; ++i) {
                       if (rest >= 0 && rest < lengths[i]) row = starts[i] + rest;
                       rest -= lengths[i];
                     }
                     if (share.member == 0) record.rows()[entry] = row;
                     record.weights()[entry].row[share.member] =
                         entry < count ? static_cast<Real>(share.weight(row)) * task.row_gain : 0;
                   }
                 });
}

__device__ __forceinline__ void write_windows(const Task& task, int64_t thread, int64_t threads) {
  const Axis& axis = task.job.y;
  const int32_t groups = ceil_div(axis.out_size(), kGroup);
  for_each_share(axis, task.tables.y_totals, 0, groups, thread, threads, [&](const Share& share) {
    if (share.output >= axis.out_size()) return;
    const auto record = WindowRecord::in(task.tables.rows, axis.taps, share.output);
    if (share.part == 0) record.window() = share.window;
#pragma unroll 1
    for (int32_t k = share.part; k < share.window.count; k += share.parts) {
      record.weights()[k] =
          static_cast<float>(share.weight(share.window.first + k)) * task.row_gain;
    }
  });
}

// Writes the records of `columns` columns from `first` on, at the start of `table`.
template <class Real>
__device__ __forceinline__ void write_columns(const Task& task, char* table, int32_t first,
                                              int64_t columns, int64_t thread, int64_t threads) {
  const Axis& axis = task.job.x;
  const auto groups = static_cast<int32_t>(ceil_div(columns, kGroup));
  for_each_share(
      axis, task.tables.x_totals, first, groups, thread, threads, [&](const Share& share) {
        if (share.output - first >= columns) return;
        const auto record = ColumnRecord<Real>::in(table, axis.taps, share.output - first);
        const int32_t start = axis.padded_first(share.window);
        if (share.part == 0) record.first() = start;
        for (int64_t k = share.part; k < column_record_slots(axis.taps) - 1; k += share.parts) {
          const double weight = k < axis.taps ? share.weight(static_cast<int32_t>(start + k)) : 0;
          record.weights()[k] = static_cast<Real>(weight) * task.column_gain;
        }
      });
}

}  // namespace tvr::cuda
