// Both filters on one tile, through shared memory. The block works out its own weights, so little
// work takes a single launch; and threads follow whichever axis lies along memory, on each side.
#include "cuda/common/launch.cuh"
#include "cuda/families/tile/task.h"
#include "cuda/floating/finish.cuh"
#include "cuda/floating/tables.cuh"

namespace tvr::cuda {
namespace {

struct Item {
  int32_t quad, first, second;

  __device__ __forceinline__ Item(const TileOrder& order, uint32_t index) {
    const int32_t fastest = order.quads_fastest ? order.quads.split(index) : 0;
    const int32_t faster = order.faster.split(index), slower = order.slower.split(index);
    quad = fastest + index;
    first = order.first_faster ? faster : slower;
    second = order.first_faster ? slower : faster;
  }
};

// One copy serves every dtype. Half of the block's threads call it for each axis.
__device__ __attribute__((noinline)) void write_own_windows(const Axis& axis, float top_up,
                                                            SharedAddress table, int32_t first,
                                                            int32_t count) {
  const auto write = [&](const Axis& copy) TVR_INLINED {
    write_windows(copy, Floating<float>{nullptr, 1, top_up}, shared_pointer<char>(table), first,
                  count, {threadIdx.x % (kThreads / 2), kThreads / 2});
  };
  if (is_forward_filter(axis)) return write(known<Known::kForwardFilter>(axis));
  if (is_usual_gradient(axis)) return write(known<Known::kUsualGradient>(axis));
  write(known<Known::kNothing>(axis));
}

// A block's outputs along one axis, and their windows.
struct Side {
  int32_t begin, count, taps;
  float top_up;
  SharedAddress table;

  __device__ __forceinline__ Side(const Axis& axis, float top_up_, const TileAxis& tile,
                                  uint32_t& block, SharedAddress table_)
      : begin(tile.tiles.split(block) * tile.outputs),
        count(min(tile.outputs, axis.out_size() - begin)),
        taps(axis.taps),
        top_up(top_up_),
        table(table_) {}

  __device__ __forceinline__ WindowRecord<float> operator[](int32_t output) const {
    const auto slots = static_cast<int32_t>(window_slots(taps));
    return {shared_pointer<float>(table + output * slots * sizeof(float))};
  }
};

template <class T>
__device__ __forceinline__ float load(const char* address) {
  const T value = load_global<T>(address);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<float>(static_cast<int32_t>(fresh(value)));  // from fewer bits is 4x slower
  } else {
    return widen<float>(value);
  }
}

// Taps [begin, end) of a window whose first lies `offset` bytes from each plane's corner.
template <class T>
__device__ __forceinline__ Quad sum_source(const TilePlane* planes, int32_t offset, int32_t stride,
                                           const float* weights, int32_t begin, int32_t end) {
  const char* from[kQuadPlanes];
#pragma unroll
  for (int p = 0; p < kQuadPlanes; ++p) from[p] = planes[p].corner + offset;
  Quad sums{};
#pragma unroll 4
  for (int32_t k = begin; k < end; ++k) {
    const float weight = weights[k];
#pragma unroll
    for (int p = 0; p < kQuadPlanes; ++p)
      sums.at[p] = fmaf(weight, term<T>(weight, load<T>(advanced(from[p], k, stride))), sums.at[p]);
  }
  return sums;
}

// The same for a whole wide window, which starts `phase` rows into a block of kSumBlock.
template <class T>
__device__ __forceinline__ Quad sum_source_in_blocks(const TilePlane* planes, int32_t offset,
                                                     int32_t stride, const float* weights,
                                                     int32_t taps, int32_t phase) {
  Quad total{};
#pragma unroll 1
  for (int32_t k = -phase; k < taps; k += kSumBlock) {
    const Quad sums =
        sum_source<T>(planes, offset, stride, weights, max(k, 0), min(k + kSumBlock, taps));
#pragma unroll
    for (int p = 0; p < kQuadPlanes; ++p) total.at[p] += sums.at[p];
  }
  return total;
}

template <class T, class Sum>
__device__ __forceinline__ Quad sum_lines(SharedAddress line, int32_t pitch, const float* weights,
                                          int32_t taps) {
  Sum sums[kQuadPlanes];
#pragma unroll 2
  for (int32_t k = 0; k < taps; ++k, line += pitch) {
    const Quad values = *shared_pointer<Quad>(line);
#pragma unroll
    for (int p = 0; p < kQuadPlanes; ++p)
      sums[p].add(weights[k], term<T>(weights[k], values.at[p]));
  }
  return {sums[0].total(), sums[1].total(), sums[2].total(), sums[3].total()};
}

// The first filter, on every line of the source that the second will need.
template <class T>
__device__ __forceinline__ void read_tile(const TileTask& task, const Side& first,
                                          const Side& second, const TilePlane* planes,
                                          SharedAddress sums) {
  const TileShape& shape = task.shape;
  const int32_t first_start = first[0].first(), second_start = second[0].first();
  const int32_t lines = shape.listed
                            ? second.count * second.taps
                            : second[second.count - 1].first() + second.taps - second_start;
  const bool wide = is_wide(task.job.y);
#pragma unroll 1
  for (int32_t i = threadIdx.x; i < shape.reading.items; i += kThreads) {
    const Item item(shape.reading, i);
    if (item.first >= first.count || item.second >= lines) continue;
    int32_t line = item.second;
    if (shape.listed) {
      uint32_t output = line;
      line = shape.second_taps.split(output);
      line += second[output].first() - second_start;
    }
    const WindowRecord<float> window = first[item.first];
    const int32_t stride = shape.first.src;
    const int32_t offset = (window.first() - first_start) * stride + line * shape.second.src;
    const TilePlane* mine = planes + item.quad * kQuadPlanes;
    const uint32_t row_in_box = static_cast<uint32_t>(window.first()) - task.job.y.box_start;
    Quad results = wide ? sum_source_in_blocks<T>(mine, offset, stride, window.weights(),
                                                  first.taps, row_in_box % kSumBlock)
                        : sum_source<T>(mine, offset, stride, window.weights(), 0, first.taps);
#pragma unroll
    for (float& sum : results.at) sum = topped_up<T>(sum, first.top_up);
    *shared_pointer<Quad>(sums + item.quad * shape.quad_pitch + item.second * shape.line_pitch +
                          item.first * sizeof(Quad)) = results;
  }
}

// The second filter, and the store step.
template <class T, class Tasks>
__device__ __forceinline__ void write_tile(const TileTask& task, const Store& store,
                                           const Side& first, const Side& second,
                                           const TilePlane* planes, SharedAddress sums) {
  const TileShape& shape = task.shape;
  const Job& job = task.job;
  const int32_t second_start = second[0].first();
  const bool compensated = !shape.rows_first && is_wide(job.x);
#pragma unroll 1
  for (int32_t i = threadIdx.x; i < shape.writing.items; i += kThreads) {
    const Item item(shape.writing, i);
    if (item.first >= first.count || item.second >= second.count) continue;
    const WindowRecord<float> window = second[item.second];
    const int32_t line = shape.listed ? item.second * second.taps : window.first() - second_start;
    const SharedAddress from =
        sums + item.quad * shape.quad_pitch + line * shape.line_pitch + item.first * sizeof(Quad);
    const Quad results =
        compensated
            ? sum_lines<T, CompensatedSum>(from, shape.line_pitch, window.weights(), second.taps)
            : sum_lines<T, PlainSum>(from, shape.line_pitch, window.weights(), second.taps);

    const int32_t a = first.begin + item.first, b = second.begin + item.second;
    const int64_t place =
        job.place(patches_of<Tasks>(store), shape.rows_first ? b : a, shape.rows_first ? a : b);
    const auto store_results = [&]<bool kConverts>(std::bool_constant<kConverts>) {
      with_element_type<T, kConverts>(store, [&](auto out) {
#pragma unroll
        for (int p = 0; p < kQuadPlanes; ++p) {
          const TilePlane& plane = planes[item.quad * kQuadPlanes + p];
          const float sum = topped_up<T>(results.at[p], second.top_up);
          const auto element =
              bit_cast<Finisher<T, kConverts>>(plane.finisher).finish(out, store, sum);
          with_repeats<Tasks>(job, store, plane.dst + place, [&](int64_t index) {
            store_global(static_cast<char*>(job.dst.data) + index * int64_t{sizeof element},
                         element);
          });
        }
      });
    };
    if (Tasks::kMayConvert && store.converts()) {
      store_results(std::bool_constant<Tasks::kMayConvert>{});
    } else {
      store_results(std::false_type{});
    }
  }
}

template <class T, class Tasks>
__global__ void __launch_bounds__(kThreads, 4)
    tile_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<TileTask>();
  const TileShape& shape = task.shape;
  const Job& job = task.job;
  const SharedAddress memory = shared_address(dynamic_shared());
  const Axis &first_axis = shape.rows_first ? job.x : job.y,
             &second_axis = shape.rows_first ? job.y : job.x;
  const auto [across, down] = task.tables.top_ups;
  const Side first(first_axis, shape.rows_first ? across : down, shape.first, block,
                   memory + shape.first_windows_at);
  const Side second(second_axis, shape.rows_first ? down : across, shape.second, block,
                    memory + shape.second_windows_at);
  const bool on_first = threadIdx.x < kThreads / 2;
  const Side side = on_first ? first : second;
  write_own_windows(on_first ? first_axis : second_axis, side.top_up, side.table, side.begin,
                    side.count);
  __syncthreads();

  // Planes beyond the last repeat it, which spares every load and store a test.
  const int32_t per_round = shape.reading.quads.value * kQuadPlanes;
  const int32_t per_block = per_round * shape.rounds;
  const int64_t first_plane = int64_t{block} * per_block;
  const auto count = static_cast<int32_t>(min(shape.all_planes - first_plane, int64_t{per_block}));
  auto* planes = shared_pointer<TilePlane>(memory);
  if (const int32_t mine = threadIdx.x; mine < per_block) {
    uint64_t image = first_plane + min(mine, count - 1);
    const int32_t channel = shape.channels.split(image);
    const auto n = static_cast<int64_t>(image);
    planes[mine] = {static_cast<const char*>(job.src.data) +
                        (n * job.src.n + channel * job.src.c) * int64_t{sizeof(T)} +
                        int64_t{first[0].first()} * shape.first.src +
                        int64_t{second[0].first()} * shape.second.src,
                    n * job.dst.n + channel * job.dst.c,
                    bit_cast<Quad>(Finisher<T, Tasks::kMayConvert>(store, channel))};
  }
#pragma unroll 1
  for (int32_t at = 0; at < count; at += per_round) {
    __syncthreads();
    read_tile<T>(task, first, second, planes + at, memory + shape.sums_at);
    __syncthreads();
    write_tile<T, Tasks>(task, store, first, second, planes + at, memory + shape.sums_at);
  }
}

}  // namespace

void launch_tile(const Work& work, const Grid& grid) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto kernel =
        visit_tuned(work.store.from, []<class T>(T) { return tile_kernel<T, Tasks>; });
    start("tile", kernel, geometry_of(grid, kThreads, work), tasks, work.store);
  });
}

}  // namespace tvr::cuda
