// The two fixed-point passes in plain integer instructions, for any card, strides and windows.
//
// The first pass reads global memory and leaves a part of the intermediate image in shared memory.
// Each thread then adds to its one output whatever that part holds of its window.
#include "cuda/common/launch.cuh"
#include "cuda/families/integer/task.h"
#include "cuda/fixed/bytes.cuh"
#include "cuda/fixed/weights.cuh"

namespace tvr::cuda {
namespace {

template <class Tasks>
__global__ void __launch_bounds__(kThreads)
    integer_tables_kernel(const __grid_constant__ Tasks tasks) {
  const auto& task = tasks.at(blockIdx.x).template as<IntegerTask>();
  const IntegerTable table = blockIdx.z == 0 ? task.y : task.x;
  with_known_filter(blockIdx.z == 0 ? task.job.y : task.job.x, [&](const Axis& axis) TVR_INLINED {
    const uint32_t count = axis.outputs;
    const Team team(axis);
    for_each_run(axis, team, table.bits, [&](uint32_t first, int bits) {
      const uint32_t output = first + team.index();
      int32_t* const to = output < count ? table.weights + output : nullptr;
      const Window window = team.write(axis, min(output, count - 1), bits, to, count);
      if (to != nullptr && team.rank() == 0) table.windows[output] = window;
    });
  });
}

// The sum of `count` values, `step` apart, times the weights of `output` from tap `first` on.
template <class Step>
__device__ __forceinline__ int32_t weighted_sum(const IntegerTable& table, const Axis& axis,
                                                int32_t output, int32_t first, int32_t count,
                                                const uint8_t* values, Step step) {
  const int32_t* weights = table.weights + int64_t{first} * axis.outputs + output;
  int32_t sum = 0;
#pragma unroll 4
  for (int32_t k = 0; k < count; ++k, weights += axis.outputs, values += step) {
    sum += __ldg(weights) * *values;
  }
  return sum;
}

template <class Tasks, bool kVerticalFirst>
__global__ void __launch_bounds__(kThreads, 4)
    integer_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<IntegerTask>();
  const Job& job = task.job;
  const int32_t left = task.tiles_across.split(block) * task.outputs.columns.value;
  const int32_t top = task.tiles_down.split(block) * task.outputs.rows.value;
  const int64_t first_plane = int64_t{block} * task.outputs.planes.value;

  // The first pass goes along lines, and the second across them.
  const auto along = [](auto&& y, auto&& x) -> auto&& { return kVerticalFirst ? y : x; };
  const auto across = [](auto&& y, auto&& x) -> auto&& { return kVerticalFirst ? x : y; };
  const Axis &first_axis = along(job.y, job.x), &second_axis = across(job.y, job.x);
  const IntegerTable &first = along(task.y, task.x), &second = across(task.y, task.x);
  const auto offset_of = [&](const View& view, uint64_t plane, int32_t& channel) {
    channel = task.channels.split(plane);
    return static_cast<int64_t>(plane) * view.n + channel * view.c;
  };

  const Brick::Place mine = task.outputs.place(threadIdx.x);
  const bool real = threadIdx.x < task.outputs.count() && mine.y < job.y.outputs - top &&
                    mine.x < job.x.outputs - left && first_plane + mine.plane < task.all_planes;
  const int32_t corner = across(top, left), output = real ? corner + across(mine.y, mine.x) : 0;
  const Window window = real ? second.windows[output] : Window{};
  const int32_t extent = across(task.outputs.rows, task.outputs.columns).value;
  const int32_t last_first =
      second.windows[corner + min(extent, second_axis.outputs - corner) - 1].first;
  const int32_t end = last_first + min(second_axis.taps, second_axis.source - last_first);

  auto* const middle = reinterpret_cast<uint8_t*>(dynamic_shared());
  const int first_bits = *first.bits;
  int32_t sum = 0, channel;
  for (int32_t line = second.windows[corner].first, lines; line < end; line += lines) {
    lines =
        min(static_cast<int32_t>(across(task.middle.rows, task.middle.columns).value), end - line);
    __syncthreads();
    for (uint32_t item = threadIdx.x; item < task.middle.count(); item += kThreads) {
      const Brick::Place at = task.middle.place(item);
      if (across(at.y, at.x) >= lines || first_plane + at.plane >= task.all_planes ||
          along(at.y, at.x) >= first_axis.outputs - along(top, left)) {
        continue;
      }
      const int32_t index = along(top, left) + along(at.y, at.x);
      const Window taps = first.windows[index];
      const int64_t step = along(job.src.y, job.src.x);
      const uint8_t* values = static_cast<const uint8_t*>(job.src.data) + taps.first * step +
                              (line + across(at.y, at.x)) * across(job.src.y, job.src.x) +
                              offset_of(job.src, first_plane + at.plane, channel);
      middle[item] = round_to_byte(
          weighted_sum(first, first_axis, index, 0, taps.count, values, step), first_bits);
    }
    __syncthreads();
    const int32_t from = max(window.first, line), count = min(window.end(), line + lines) - from;
    if (count <= 0) continue;
    Brick::Place at = mine, next{};
    across(at.y, at.x) = from - line;
    across(next.y, next.x) = 1;
    sum += weighted_sum(second, second_axis, output, from - window.first, count,
                        middle + task.middle.index(at), task.middle.index(next));
  }
  if (!real) return;
  const int64_t to = offset_of(job.dst, first_plane + mine.plane, channel) +
                     job.place(patches_of<Tasks>(store), top + mine.y, left + mine.x);
  const void* lookup = Tasks::kMayConvert ? store.lookup : nullptr;
  with_byte_finisher(lookup, store.to, int64_t{channel} * store.lookup_pitch, [&](auto finish) {
    const auto element = finish(round_to_byte(sum, *second.bits));
    with_repeats<Tasks>(job, store, to, [&](int64_t index) {
      static_cast<decltype(finish(0))*>(job.dst.data)[index] = element;
    });
  });
}

}  // namespace

void write_integer_tables(const Work& work) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    start("tables", integer_tables_kernel<Tasks>, tables_geometry(work), tasks);
  });
}

void launch_integer(const Work& work, const Grid& grid) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const bool vertical_first = static_cast<Pass>(grid.flavour) == Pass::kVertical;
    start("integer", vertical_first ? integer_kernel<Tasks, true> : integer_kernel<Tasks, false>,
          geometry_of(grid, kThreads, work), tasks, work.store);
  });
}

}  // namespace tvr::cuda
