// Filtering straight from global memory, a thread per output. It needs nothing of the strides, the
// dtype or the size of the windows. For a small job it is the only launch: each block then works
// out the weights of its own tile.
#include "cuda/common/launch.cuh"
#include "cuda/families/direct/task.h"
#include "cuda/floating/finish.cuh"
#include "cuda/floating/tables.cuh"

namespace tvr::cuda {
namespace {

// An output's window along one axis.
template <class Real>
struct Taps {
  const Real* weights;
  int32_t first, count;
  int64_t stride;

  __device__ __forceinline__ Taps(const Axis& axis, char* table, int32_t index, int64_t stride_)
      : count(axis.taps), stride(stride_) {
    const auto record = WindowRecord<Real>::in(table, axis.taps, index);
    weights = record.weights();
    first = record.first();
  }
  __device__ __forceinline__ Real weight(uint32_t k) const {
    return k < static_cast<uint32_t>(count) ? weights[k] : 0;
  }
  __device__ __forceinline__ int64_t offset(uint32_t k) const {
    return min(k, count - 1u) * stride;
  }
};

template <class Real>
struct Output {
  Taps<Real> y, x;
  int64_t from, to;  // elements to the windows' corner, and to the output
  int32_t channel, plane, row, column;
};

// A block's tile, and the tables for it.
template <class Real>
class Tile {
 public:
  __device__ __forceinline__ Tile(const DirectTask& task, uint32_t block) : task_(task) {
    const Job& job = task.job;
    const DirectShape& shape = task.shape;
    x_ = shape.tiles_across.split(block) * shape.columns.value;
    y_ = shape.tiles_down.split(block) * shape.rows.value;
    plane_ = int64_t{block} * shape.planes.value;
    if (task.tables.format != TableFormat::kNone) {
      rows_ =
          reinterpret_cast<char*>(WindowRecord<Real>::in(task.tables.rows, job.y.taps, y_).slots);
      columns_ = reinterpret_cast<char*>(
          WindowRecord<Real>::in(task.tables.columns, job.x.taps, x_).slots);
      return;
    }
    rows_ = dynamic_shared();
    columns_ = rows_ + shape.rows.value * window_slots(job.y.taps) * sizeof(Real);
    constexpr int kHalf = kThreads / 2;
    const bool down = threadIdx.x < kHalf;
    const float top_up = down ? task.tables.top_ups.y : task.tables.top_ups.x;
    write_windows(known<Known::kForwardFilter>(down ? job.y : job.x),
                  Floating<Real>{nullptr, 1, top_up}, down ? rows_ : columns_, down ? y_ : x_,
                  down ? shape.rows.value : shape.columns.value, {threadIdx.x % kHalf, kHalf});
    __syncthreads();
  }

  // Calls body(output) for every `hop`th output, from the `first` on.
  template <class Body>
  __device__ __forceinline__ void for_each(uint32_t first, uint32_t hop, Patches patches,
                                           Body body) const {
    const Job& job = task_.job;
    const DirectShape& shape = task_.shape;
    const uint32_t items = shape.columns.value * shape.rows.value * shape.planes.value;
#pragma unroll 1
    for (uint32_t item = first; item < items; item += hop) {
      uint32_t rest = item;
      const int32_t lane = shape.lanes_first ? shape.planes.split(rest) : 0;
      const int32_t column = shape.columns.split(rest), row = shape.rows.split(rest);
      uint64_t image = plane_ + lane + rest;
      if (image >= static_cast<uint64_t>(shape.all_planes) || column >= job.x.out_size() - x_ ||
          row >= job.y.out_size() - y_) {
        continue;
      }
      const int32_t channel = shape.channels.split(image);
      const int32_t plane = std::is_same_v<Real, double> ? shape.depth.split(image) : 0;
      const auto n = static_cast<int64_t>(image);
      const Taps<Real> y(job.y, rows_, row, job.src.y), x(job.x, columns_, column, job.src.x);
      body(Output<Real>{
          y, x, n * job.src.n + channel * job.src.c + y.first * y.stride + x.first * x.stride,
          n * job.dst.n + channel * job.dst.c + plane * task_.depth.dst +
              job.place(patches, y_ + row, x_ + column),
          channel, plane, y_ + row, x_ + column});
    }
  }

 private:
  const DirectTask& task_;
  int32_t x_, y_;
  int64_t plane_;
  char *rows_, *columns_;
};

// The sum in the order that tables.h lays down. kBatch x kBatch loads are in flight at a time;
// those beyond a window repeat its last.
template <int kBatch, bool kWide, class T>
__device__ __forceinline__ float sum_in_float(const DirectTask& task, const Output<float>& output) {
  const bool along_rows = task.shape.along_rows_first;
  const Taps<float> inner = along_rows ? output.x : output.y,
                    outer = along_rows ? output.y : output.x;
  const bool in_blocks = kWide && is_wide(task.job.y);
  const int32_t phase =
      in_blocks ? (inner.first - int64_t{task.job.y.box_start}) & (kSumBlock - 1) : 0;
  const T* corner = static_cast<const T*>(task.job.src.data) + output.from;
  const auto [across, down] = task.tables.top_ups;
  CompensatedSum total;
#pragma unroll 1
  for (int32_t i = 0; i < outer.count; i += kBatch) {
    const T* lines[kBatch];
    float sums[kBatch] = {}, earlier_blocks[kBatch] = {};
#pragma unroll
    for (int a = 0; a < kBatch; ++a) lines[a] = corner + outer.offset(i + a);
#pragma unroll 1
    for (int32_t k = -(phase % kBatch); k < inner.count; k += kBatch) {
      T values[kBatch][kBatch];
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        const int64_t offset = inner.offset(kWide ? max(k + b, 0) : k + b);
#pragma unroll
        for (int a = 0; a < kBatch; ++a) values[a][b] = *as_global(lines[a] + offset);
      }
      if (in_blocks && (phase + k) % kSumBlock == 0) {
#pragma unroll
        for (int a = 0; a < kBatch; ++a) earlier_blocks[a] += take(sums[a]);
      }
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        const float weight = inner.weight(k + b);
#pragma unroll
        for (int a = 0; a < kBatch; ++a)
          sums[a] = fmaf(weight, term<T>(weight, widen<float>(values[a][b])), sums[a]);
      }
    }
#pragma unroll
    for (int a = 0; a < kBatch; ++a) {
      const float sum = kWide ? earlier_blocks[a] + sums[a] : sums[a];
      const float weight = outer.weight(i + a);
      total.add(weight, term<T>(weight, topped_up<T>(sum, along_rows ? across : down)));
    }
  }
  const float sum = kWide && !along_rows && is_wide(task.job.x) ? total.total() : total.sum;
  return topped_up<T>(sum, along_rows ? down : across);
}

// The taps of one axis that a thread takes.
struct Every {
  int first = 0, hop = 1;
};

// A thread's share of a float64 sum, in the plane whose window's corner is element `from`.
__device__ __forceinline__ double sum_plane(const DirectTask& task, const Store& store,
                                            const Output<double>& output, int64_t from, Every down,
                                            Every across) {
  double total = 0;
  for (int64_t k = across.first; k < output.x.count; k += across.hop) {
    const double share = output.x.weights[k];
    if (share == 0) continue;
    double sum = 0;
#pragma unroll 2
    for (int64_t i = down.first; i < output.y.count; i += down.hop) {
      const int64_t at = from + k * output.x.stride + i * output.y.stride;
      const double weight = output.y.weights[i],
                   value = load_element(store.from, task.job.src.data, at);
      if (weight != 0) sum = fma(weight, value, sum);
    }
    total = fma(share, sum, total);
  }
  return total;
}

__device__ __forceinline__ double sum_in_double(const DirectTask& task, const Store& store,
                                                const Output<double>& output, Every deep = {},
                                                Every down = {}, Every across = {}) {
  if (!task.tables.volume) {
    return deep.first == 0 ? sum_plane(task, store, output, output.from, down, across) : 0;
  }
  const Taps<double> z(task.depth.axis, task.planes, output.plane, task.depth.src);
  double total = 0;
  for (int64_t k = deep.first; k < z.count; k += deep.hop) {
    if (z.weights[k] == 0) continue;
    const int64_t from = output.from + (z.first + k) * z.stride;
    total = fma(z.weights[k], sum_plane(task, store, output, from, down, across), total);
  }
  return total;
}

template <class Tasks>
__device__ __forceinline__ void store_double(const DirectTask& task, const Store& store,
                                             const Output<double>& output, double sum) {
  const double divisor = mean_divisor(task.depth.axis, output.plane) *
                         mean_divisor(task.job.y, output.row) *
                         mean_divisor(task.job.x, output.column);
  if (divisor != 1) sum /= divisor;
  with_repeats<Tasks>(task.job, store, output.to,
                      [&](int64_t index) { store(sum, output.channel, task.job.dst.data, index); });
}

template <class T, class Tasks>
__global__ void __launch_bounds__(kThreads, 4)
    direct_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<DirectTask>();
  const int32_t batch = task.shape.batch;
  Tile<float>(task, block)
      .for_each(threadIdx.x, kThreads, patches_of<Tasks>(store), [&](const Output<float>& output) {
        const float sum = batch == 0   ? sum_in_float<4, true, T>(task, output)
                          : batch == 2 ? sum_in_float<2, false, T>(task, output)
                          : batch == 3 ? sum_in_float<3, false, T>(task, output)
                                       : sum_in_float<4, false, T>(task, output);
        with_finisher<T, Tasks::kMayConvert>(store, output.channel, [&](auto finish) {
          const auto element = finish(sum);
          with_repeats<Tasks>(task.job, store, output.to, [&](int64_t index) {
            static_cast<decltype(finish(sum))*>(task.job.dst.data)[index] = element;
          });
        });
      });
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads)
    general_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<DirectTask>();
  Tile<double>(task, block)
      .for_each(threadIdx.x, kThreads, patches_of<Tasks>(store), [&](const Output<double>& output) {
        store_double<Tasks>(task, store, output, sum_in_double(task, store, output));
      });
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads)
    block_per_output_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<DirectTask>();
  Tile<double>(task, block)
      .for_each(0, 1, patches_of<Tasks>(store), [&](const Output<double>& output) {
        // Threads spread across the window first, then down it, and then through its planes.
        int across = kThreads;
        while (across / 2 >= output.x.count) across /= 2;
        int down = kThreads / across;
        while (down / 2 >= output.y.count) down /= 2;
        const int thread = threadIdx.x, area = across * down;
        __shared__ double shares[kThreads];
        shares[threadIdx.x] =
            sum_in_double(task, store, output, {thread / area, kThreads / area},
                          {thread % area / across, down}, {thread % across, across});
        __syncthreads();
        if (threadIdx.x > 0) return;
        double sum = 0;
        for (const double share : shares) sum += share;
        store_double<Tasks>(task, store, output, sum);
      });
}

}  // namespace

void launch_direct(const Work& work, const Grid& grid) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto kind = static_cast<DirectKind>(grid.flavour);
    auto kernel = kind == DirectKind::kBlockPerOutput ? block_per_output_kernel<Tasks>
                                                      : general_kernel<Tasks>;
    if (kind == DirectKind::kFloat32) {
      kernel = visit_tuned(work.store.from, []<class T>(T) { return direct_kernel<T, Tasks>; });
    }
    start("direct", kernel, geometry_of(grid, kThreads, work), tasks, work.store);
  });
}

}  // namespace tvr::cuda
