// The path for wide filters: down the columns first, in registers, and then along the rows.
//
// To the first filter a line is only a run of numbers, so planar and interleaved images are alike.
// A thread owns a few of them. It reads each source value once, and adds it to all the outputs
// under way. When four output rows are complete they go to shared memory, as a Quad for each
// column, and the block filters them along the rows. Meanwhile the rings go on filling.
#include "cuda/families/columns_first/task.h"
#include "cuda/floating/ring.cuh"

namespace tvr::cuda {
namespace {

constexpr int kGroup = 4;  // rows in a Quad

// A block's part of its task.
struct Tile {
  Band band;
  int32_t x, columns, slice, planes;
  int32_t pixel;  // the first that it reads, counted like the cells
  int32_t first_slot;
};

__device__ __forceinline__ Tile locate_tile(const ColumnsFirstTask& task, uint32_t block) {
  const ColumnsFirstShape& shape = task.shape;
  Tile tile;
  tile.x = shape.strips.split(block) * shape.columns;
  tile.columns = min(shape.columns, task.job.x.out_size() - tile.x);
  tile.slice = shape.plane_groups.split(block) * shape.planes;
  tile.planes = min(shape.planes, task.line.all_slices - tile.slice);
  tile.band = shape.bands[block];
  tile.pixel = task.cells.firsts[tile.x];
  tile.first_slot = task.cells.windows[tile.x].first_slot;
  return tile;
}

// An item's place in its tile.
struct Position {
  int32_t plane, lane, x;

  // Runs that reach beyond the tile repeat its last column.
  __device__ __forceinline__ Position(const ColumnsFirstShape& shape, const Tile& tile,
                                      uint32_t item) {
    uint32_t rest = item >> shape.run_bits;
    const int32_t in_run = item - (rest << shape.run_bits);
    lane = shape.lanes.split(rest);
    x = min((shape.runs.split(rest) << shape.run_bits) + in_run, tile.columns - 1);
    plane = rest;
  }
};

// What the filter along the rows needs at hand.
struct Items {
  SharedAddress memory, begin, end, hop;
  int32_t window_bytes, weights_pitch;
  char* dst;
  int32_t dst_row;
  bool wide;
};

// Clears the slots, and lists the tile's items.
__device__ __forceinline__ Items prepare_items(const ColumnsFirstTask& task, const Slices& slices,
                                               int dst_size, const Tile& tile) {
  const ColumnsFirstShape& shape = task.shape;
  const SharedAddress memory = shared_address(dynamic_shared());
  const int threads = shape.warps * kWarp;
#pragma unroll 1
  for (int at = threadIdx.x * sizeof(Quad); at < shape.weights_at; at += threads * sizeof(Quad)) {
    *shared_pointer<Quad>(memory + at) = {};
  }

  const auto dst_pixel = static_cast<uint32_t>(task.job.dst.x),
             dst_lane = static_cast<uint32_t>(task.job.dst.c);
  const int32_t count = shape.lanes.value * shape.runs.value * tile.planes << shape.run_bits;
#pragma unroll 2
  for (int32_t first = uniform(threadIdx.x / kWarp * kWarp); first < count; first += threads) {
    const int32_t i = first + threadIdx.x % kWarp;
    const Position at(shape, tile, min(i, count - 1));
    const int32_t slot = (at.plane * shape.lanes.value + at.lane) * shape.lane_slots +
                         __ldg(&task.cells.windows[tile.x + at.x].first_slot) - tile.first_slot;
    const uint32_t to =
        slices.dst(at.plane) + ((tile.x + at.x) * dst_pixel + at.lane * dst_lane) * dst_size;
    if (i >= count) continue;
    *shared_pointer<RowItem>(memory + shape.items_at + i * sizeof(RowItem)) = {
        static_cast<uint16_t>(slot * sizeof(Quad)),
        static_cast<uint16_t>(shape.weights_at + at.x * sizeof(Quad)), static_cast<int32_t>(to)};
  }

  int32_t quads = 1;
#pragma unroll 4
  for (int32_t x = threadIdx.x % kWarp; x < tile.columns; x += kWarp) {
    quads = max(quads, __ldg(&task.cells.windows[tile.x + x].quads));
  }
  return {uniform(memory),
          fresh(memory + shape.items_at + threadIdx.x * sizeof(RowItem)),
          uniform<uint32_t>(memory + shape.items_at + count * sizeof(RowItem)),
          uniform<uint32_t>(threads * sizeof(RowItem)),
          warp_max(quads * 4 * sizeof(Quad)),
          uniform<int32_t>(shape.columns * sizeof(Quad)),
          slices.first_dst,
          uniform(static_cast<int32_t>(task.job.dst.y * dst_size)),
          uniform(int{is_wide(task.job.x)}) != 0};
}

__device__ __forceinline__ void copy_weights(const ColumnsFirstTask& task, const Tile& tile) {
  const ColumnsFirstShape& shape = task.shape;
  const SharedAddress to = shared_address(dynamic_shared()) + shape.weights_at;
#pragma unroll 1
  for (int quad = threadIdx.x / kWarp; quad < task.cells.quads; quad += shape.warps) {
    const Quad* from = task.cells.weights + int64_t{quad} * task.job.x.out_size() + tile.x;
#pragma unroll 1
    for (int i = threadIdx.x % kWarp; i < tile.columns; i += kWarp) {
      copy_async<true>(to + (quad * shape.columns + i) * sizeof(Quad),
                       reinterpret_cast<const char*>(from + i));
    }
  }
}

// The slot for the value at `at` in the line, in bytes; or -1 if no output reads it.
template <class T>
__device__ __forceinline__ int32_t slot_of_value(const ColumnsFirstTask& task, const Slices& slices,
                                                 const Tile& tile, int32_t at) {
  const LineShape& line = task.line;
  const ColumnsFirstShape& shape = task.shape;
  uint32_t plane = at;
  at = line.slice_pitch.split(plane);
  at -= slices.lead(plane % kWarp);
  uint32_t pixel = max(at, 0);
  const int32_t lane = line.pixel_pitch.split(pixel) / sizeof(T);
  const uint32_t pixels = min(line.pixels, task.cells.pixels - tile.pixel);
  const bool read = plane < static_cast<uint32_t>(tile.planes) && at >= 0 &&
                    lane < line.lanes.value && pixel < pixels;
  const int32_t slot = __ldg(task.cells.slots + tile.pixel + (read ? pixel : 0)) - tile.first_slot;
  const int32_t bytes =
      ((plane * line.lanes.value + lane) * shape.lane_slots + slot) * sizeof(Quad);
  return read ? bytes : -1;
}

// If kCareful, it leaves out the terms of weight zero.
template <class Sum, bool kCareful>
__device__ __forceinline__ Quad filter_window(const Items& items, RowItem item) {
  Sum sums[kGroup];
  SharedAddress slots = items.memory + item.slots, weights = items.memory + item.weights;
  const SharedAddress end = slots + items.window_bytes;
#pragma unroll 1
  do {
    const Quad four = *shared_pointer<Quad>(weights);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const Quad rows = *shared_pointer<Quad>(slots + k * sizeof(Quad));
      if (kCareful && four.at[k] == 0) continue;
#pragma unroll
      for (int r = 0; r < kGroup; ++r) sums[r].add(four.at[k], rows.at[r]);
    }
    weights += items.weights_pitch;
    slots += 4 * sizeof(Quad);
  } while (slots != end);
  return {sums[0].total(), sums[1].total(), sums[2].total(), sums[3].total()};
}

// Makes `rows` output rows from `y` on out of the slots.
template <class T, bool kMayConvert>
__device__ __forceinline__ void filter_group(const ColumnsFirstTask& task, const Store& store,
                                             const Tile& tile, const Items& items, int32_t y,
                                             int32_t rows) {
  char* const top = advanced(items.dst, y, items.dst_row);
#pragma unroll 1
  for (SharedAddress at = items.begin; at < items.end; at += items.hop) {
    const RowItem item = *shared_pointer<RowItem>(at);
    const auto filter = [&]<bool kCareful>(std::bool_constant<kCareful>) {
      return items.wide ? filter_window<CompensatedSum, kCareful>(items, item)
                        : filter_window<PlainSum, kCareful>(items, item);
    };
    Quad sums = filter(std::false_type{});
    if (!std::is_integral_v<T> && has_nan(sums.at)) [[unlikely]]
      sums = filter(std::true_type{});
    int32_t channel = 0;
    if (kMayConvert && (store.mean != nullptr || store.lookup_pitch != 0)) {
      const Position position(task.shape, tile, threadIdx.x + (at - items.begin) / sizeof(RowItem));
      uint32_t slice = tile.slice + position.plane;
      channel = Slices::first_channel(task, slice) + position.lane;
    }
    with_finisher<T, kMayConvert>(store, channel, [&](auto finish) {
#pragma unroll
      for (int r = 0; r < kGroup; ++r) {
        const float sum = topped_up<T>(sums.at[r], task.tables.top_ups.x);
        if (r == 0 || r < rows)
          store_global(advanced(top + item.dst, r, items.dst_row), finish(sum));
      }
    });
  }
}

// Stores a Quad, unless `address` is negative.
__device__ __forceinline__ void store_slot(int32_t address, float a, float b, float c, float d) {
#ifdef __CUDA_ARCH__
  // The same in C++ sends CUDA 13.0's optimiser into an endless loop.
  asm volatile(
      "{.reg .pred p; setp.ge.s32 p, %0, 0; @p st.shared.v4.f32 [%0], {%1, %2, %3, %4};}" ::"r"(
          address),
      "f"(a), "f"(b), "f"(c), "f"(d)
      : "memory");
#else
  if (address >= 0) *shared_pointer<Quad>(address) = {a, b, c, d};
#endif
}

// A thread's source values.
template <class T, int kValues, int kDepth>
struct Columns {
  SharedAddress from;      // the first, in a row at the start of the ring
  int32_t slots[kValues];  // where each goes; negative if no output reads it

  // Takes the ring's next step, and adds its row to the kDepth sums from `sums` on.
  template <class Ring>
  __device__ __forceinline__ void add_row(const ColumnsFirstTask& task, Ring& ring,
                                          float (*sums)[kValues]) const {
    const auto step = ring.template enter<ScatterStep<kDepth>>(task);
    float values[kValues];
#pragma unroll
    for (int v = 0; v < kValues; ++v) {
      values[v] = Values<T>::read(from + ring.row + v * kWarp * sizeof(T))[0];
    }
    const auto add = [&](bool careful) {
#pragma unroll
      for (int d = 0; d < kDepth; ++d) {
        if (careful && step.weights[d] == 0) continue;
#pragma unroll
        for (int v = 0; v < kValues; ++v) sums[d][v] = fmaf(step.weights[d], values[v], sums[d][v]);
      }
    };
    // Most rows have a weight in every sum, and one branch is quicker than several.
    bool all_taken = true;
#pragma unroll
    for (const float weight : step.weights) all_taken &= takes<T>(weight);
    if (all_taken) [[likely]] {
      add(false);
    } else {
      add(true);
    }
    ring.leave(step);
  }
};

// Each of the two below fills the slots with the output rows [first, end), a group at a time, and
// calls use_group(y) for each. The first source rows also add to outputs before `first`, which are
// only shifted out.

template <class T, int kValues, int kDepth, class Ring, class Use>
__device__ __forceinline__ void sum_columns(const ColumnsFirstTask& task,
                                            const Columns<T, kValues, kDepth>& columns, Ring& ring,
                                            int32_t first, int32_t end, Use use_group) {
  float sums[kGroup + kDepth - 1][kValues] = {};
#pragma unroll 1
  for (int32_t y = first - round_up(kDepth, kGroup); y < end; y += kGroup) {
#pragma unroll
    for (int r = 0; r < kGroup; ++r) {
#pragma unroll 1
      while (ring.done <= y + r) columns.add_row(task, ring, sums + r);
    }
    if (y >= first) {
      const float top_up = task.tables.top_ups.y;
      __syncthreads();
#pragma unroll
      for (int v = 0; v < kValues; ++v) {
        const auto row = [&](int r) { return topped_up<T>(sums[r][v], top_up); };
        store_slot(columns.slots[v], row(0), row(1), row(2), row(3));
      }
      use_group(y);
    }
    shift_up<kGroup>(sums);
  }
}

// For wide windows. Two sums for each output leave no registers for a group, but outputs are so
// rare that they can go to the slots one by one.
template <class T, int kValues, int kDepth, class Ring, class Use>
__device__ __forceinline__ void sum_columns_in_blocks(const ColumnsFirstTask& task,
                                                      const Columns<T, kValues, kDepth>& columns,
                                                      Ring& ring, int32_t first, int32_t end,
                                                      Use use_group) {
  float sums[kDepth][kValues] = {}, earlier_blocks[kDepth][kValues] = {};
  uint32_t row_in_box = uniform(task.tables.steps.top + ring.first_stage * kStageRows) -
                        static_cast<uint32_t>(task.job.y.box_start);
#pragma unroll 1
  for (int32_t y = first - kDepth; y < round_up(end, kGroup); ++y) {
#pragma unroll 1
    while (ring.done <= y) {
      if (row_in_box++ % kSumBlock == 0) {
#pragma unroll
        for (int d = 0; d < kDepth; ++d) {
#pragma unroll
          for (int v = 0; v < kValues; ++v) earlier_blocks[d][v] += take(sums[d][v]);
        }
      }
      columns.add_row(task, ring, sums);
    }
    if (y >= first) {
      const int r = y % kGroup;
      if (r == 0) __syncthreads();
#pragma unroll
      for (int v = 0; v < kValues; ++v) {
        const float sum = topped_up<T>(earlier_blocks[0][v] + sums[0][v], task.tables.top_ups.y);
        if (columns.slots[v] >= 0)
          *shared_pointer<float>(columns.slots[v] + r * sizeof(float)) = sum;
      }
      if (r == kGroup - 1) use_group(y - r);
    }
    shift_up<1>(sums);
    shift_up<1>(earlier_blocks);
  }
}

template <class T, class Tasks, int kDepth, bool kWide>
__global__ void __launch_bounds__(resident_warps(kDepth, kWide) * kWarp / 2, 2)
    columns_first_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  constexpr int kValues = values_per_thread(kDepth, kWide), kStretch = kValues * kWarp * sizeof(T);
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<ColumnsFirstTask>();
  const ColumnsFirstShape& shape = task.shape;
  const Tile tile = locate_tile(task, block);
  if (tile.band.begin == tile.band.end) return;
  const SharedAddress shared = shared_address(dynamic_shared());
  const int dst_size = Tasks::kMayConvert ? element_size(store.to) : sizeof(T);
  const Slices slices(task, tile.slice, task.line.left + tile.pixel, sizeof(T), dst_size);

  const int32_t warp = uniform(threadIdx.x / kWarp), begin = warp * kStretch;
  const SharedAddress memory = shared + shape.rings_at + warp * task.tables.steps.ring_bytes;
  const int32_t used = tile.planes * task.line.slice_pitch.value - task.line.shift;
  copy_weights(task, tile);
  Ring<ring_stages(sizeof(T)), kStretch / kSweep + 1> ring;
  ring.open(task, memory, slices, {begin, min(begin + kStretch, used)}, tile.band);
  const Items items = prepare_items(task, slices, dst_size, tile);

  const int32_t mine = threadIdx.x % kWarp * sizeof(T);
  Columns<T, kValues, kDepth> columns;
  columns.from = fresh(ring.begin + mine);
#pragma unroll
  for (int v = 0; v < kValues; ++v) {
    const int32_t slot = slot_of_value<T>(task, slices, tile, begin + mine + v * kWarp * sizeof(T));
    columns.slots[v] = fresh(slot < 0 ? ~0u : shared + slot);
  }

  wait_for_copies<ring_stages(sizeof(T)) - 2>();  // the weights; rows of padding take no step
  const int32_t first = uniform(tile.band.begin), end = uniform(tile.band.end);
  const auto use_group = [&](int32_t y) {
    __syncthreads();
    filter_group<T, Tasks::kMayConvert>(task, store, tile, items, y, end - y);
  };
  if constexpr (kWide) {
    sum_columns_in_blocks(task, columns, ring, first, end, use_group);
  } else {
    sum_columns(task, columns, ring, first, end, use_group);
  }
  wait_for_copies<0>();
}

template <class T, class Tasks, int kDepth>
auto kernel_for(bool wide) {
  return wide ? columns_first_kernel<T, Tasks, kDepth, true>
              : columns_first_kernel<T, Tasks, kDepth, false>;
}

}  // namespace

void launch_columns_first(const Work& work, const Grid& grid) {
  const ColumnsFirstTask& task = work.host->as<ColumnsFirstTask>();
  const int depth = task.tables.steps.depth;
  const bool wide = is_wide(task.job.y);
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto kernel = visit_tuned(work.store.from, [&]<class T>(T) {
      return depth == 2   ? kernel_for<T, Tasks, 2>(wide)
             : depth == 4 ? kernel_for<T, Tasks, 4>(wide)
                          : kernel_for<T, Tasks, 6>(wide);
    });
    start("columns_first", kernel, geometry_of(grid, task.shape.warps * kWarp, work), tasks,
          work.store);
  });
}

}  // namespace tvr::cuda
