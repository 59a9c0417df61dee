// Filtering straight from global memory, for the work that the tile kernel does not take. It needs
// nothing of the strides, the dtype or the size of the windows.
#include "cuda/tables.cuh"

namespace tvr::cuda {
namespace {

// One value of each row in a group.
template <class Real>
struct Item {
  RowRecord<Real> rows;
  ColumnRecord<Real> column;
  int64_t from, to;  // elements to the first column's top, and to the first output
  int32_t channel, outputs;
};

template <class Real>
__device__ __forceinline__ Item<Real> locate_item(const Task& task, uint64_t index) {
  const Job& job = task.job;
  const DirectShape& shape = task.direct;
  int32_t channel = shape.lanes_first ? shape.channels.split(index) : 0;
  const int32_t x = shape.width.split(index), group = shape.groups.split(index);
  if (!shape.lanes_first) channel = shape.channels.split(index);
  const int64_t image = index, y = group * kGroup;
  const auto column = ColumnRecord<Real>::in(task.tables.columns, job.x.taps, x);
  return {RowRecord<Real>::in(task.tables.rows, task.tables.capacity, group),
          column,
          image * job.src.n + channel * job.src.c + column.first() * job.src.x,
          image * job.dst.n + channel * job.dst.c + y * job.dst.y + x * job.dst.x,
          channel,
          static_cast<int32_t>(clamp<int64_t>(job.y.out_size() - y, 0, kGroup))};
}

// Four sums, one for each row of a group. Zero weights are skipped, so that a NaN outside a window
// stays outside.
template <class Real>
struct Sums {
  Real row[kGroup] = {};

  __device__ void add_row(const GroupWeights<Real>& weights, Real value) {
#pragma unroll
    for (int r = 0; r < kGroup; ++r) {
      if (weights.row[r] != 0) row[r] = fma(weights.row[r], value, row[r]);
    }
  }
  __device__ void add_column(Real weight, const Sums& column) {
#pragma unroll
    for (int r = 0; r < kGroup; ++r) row[r] = fma(weight, column.row[r], row[r]);
  }
};

// `load(index)` reads a source element.
template <class Real, class Load>
__device__ __forceinline__ Sums<Real> filter_item(const Job& job, const Item<Real>& item,
                                                  Load load) {
  const RowHeader header = item.rows.header();
  const int32_t phase = (item.column.first() - int64_t{job.x.box_start}) & (kSumBlock - 1);
  const bool wide = is_wide(job.x);
  Sums<Real> total, columns;
  for (int32_t k = 0; k < job.x.taps; ++k) {
    if (const Real weight = item.column.weights()[k]; weight != 0) {
      Sums<Real> column;
      for (int32_t entry = 0, end = header.block_end; entry < header.count; end += kSumBlock) {
        Sums<Real> block;
#pragma unroll 2
        for (; entry < min(end, header.count); ++entry) {
          const int64_t at = item.from + k * job.src.x + item.rows.rows()[entry] * job.src.y;
          block.add_row(item.rows.weights()[entry], load(at));
        }
        column.add_column(1, block);
      }
      columns.add_column(weight, column);
    }
    if (k == job.x.taps - 1 || (wide && (phase + k + 1) % kSumBlock == 0)) {
      total.add_column(1, columns);
      columns = {};
    }
  }
  return total;
}

// The same sums in the march kernel's order.
template <class Load>
__device__ __forceinline__ Sums<float> filter_columns_first(const Job& job, const Item<float>& item,
                                                            Load load) {
  Sums<float> total;
  for (int32_t entry = 0; entry < item.rows.header().count; ++entry) {
    const int64_t row = item.from + item.rows.rows()[entry] * job.src.y;
    float sum = 0;
#pragma unroll 2
    for (int32_t k = 0; k < job.x.taps; ++k) {
      const float weight = item.column.weights()[k], value = load(row + k * job.src.x);
      if (weight != 0) sum = fmaf(weight, value, sum);
    }
    total.add_row(item.rows.weights()[entry], sum);
  }
  return total;
}

template <class T, class Tasks>
__global__ void __launch_bounds__(kThreads)
    direct_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const Task& task = tasks.find(block);
  const int64_t index = int64_t{block} * kThreads + threadIdx.x;
  if (index >= task.direct.items) return;
  const Job& job = task.job;
  const Item<float> item = locate_item<float>(task, index);
  const auto load = [&](int64_t at) {
    return widen<float>(static_cast<const T*>(job.src.data)[at]);
  };
  const Sums<float> sums = task.direct.columns_first ? filter_columns_first(job, item, load)
                                                     : filter_item(job, item, load);
  with_finisher<T, Tasks::kMayConvert>(store, item.channel, [&](auto finish) {
    auto* out = static_cast<decltype(finish(0.0f))*>(job.dst.data) + item.to;
#pragma unroll
    for (int r = 0; r < kGroup; ++r) {
      if (r < item.outputs) out[r * job.dst.y] = finish(sums.row[r]);
    }
  });
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads)
    general_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const Task& task = tasks.find(block);
  const int64_t index = int64_t{block} * kThreads + threadIdx.x;
  if (index >= task.direct.items) return;
  const Job& job = task.job;
  const Item<double> item = locate_item<double>(task, index);
  const Sums<double> sums = filter_item(
      job, item, [&](int64_t at) { return load_element(store.from, job.src.data, at); });
#pragma unroll 1
  for (int r = 0; r < item.outputs; ++r) {
    const double sum = r == 0   ? sums.row[0]
                       : r == 1 ? sums.row[1]
                       : r == 2 ? sums.row[2]
                                : sums.row[3];
    store(sum, item.channel, job.dst.data, item.to + r * job.dst.y);
  }
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads)
    team_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const Task& task = tasks.find(block);
  const Job& job = task.job;
  const Item<double> item = locate_item<double>(task, block);
  const int32_t count = item.rows.header().count;

  // Threads spread across the window first, and down it if it is narrow.
  int across = kThreads;
  while (across / 2 >= job.x.taps) across /= 2;
  Sums<double> sums;
  for (int64_t k = threadIdx.x % across; k < job.x.taps; k += across) {
    const double weight = item.column.weights()[k];
    if (weight == 0) continue;
    Sums<double> column;
    for (int64_t entry = threadIdx.x / across; entry < count; entry += kThreads / across) {
      const int64_t at = item.from + k * job.src.x + item.rows.rows()[entry] * job.src.y;
      column.add_row(item.rows.weights()[entry], load_element(store.from, job.src.data, at));
    }
    sums.add_column(weight, column);
  }

  __shared__ double partial[kGroup][kThreads];
  for (int r = 0; r < kGroup; ++r) partial[r][threadIdx.x] = sums.row[r];
  __syncthreads();
  if (const int r = threadIdx.x; r < item.outputs) {
    double sum = 0;
    for (int thread = 0; thread < kThreads; ++thread) sum += partial[r][thread];
    store(sum, item.channel, job.dst.data, item.to + r * job.dst.y);
  }
}

}  // namespace

void launch_direct(const Work& work, const Launch& launch) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    auto kernel = launch.kernel == Kernel::kTeam ? team_kernel<Tasks> : general_kernel<Tasks>;
    if (launch.kernel == Kernel::kDirect) {
      kernel = visit_tuned(work.store.from, []<class T>(T) { return direct_kernel<T, Tasks>; });
    }
    start("direct", kernel, {launch.blocks, kThreads, 0, work.stream}, tasks, work.store);
  });
}

}  // namespace tvr::cuda
