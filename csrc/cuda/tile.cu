// The path for wide filters and many channels: both filters in one pass, through shared memory.
//
// Rows go first, straight from global memory. To that filter a row is only a run of numbers, so
// planar and interleaved images are alike. A thread loads a vector of neighbouring values from each
// source row of a group, converts it once, and adds it to all four output rows. The sums go to
// shared memory as one float4 per source column, so the column filter gets four rows with each
// load.
#include "cuda/tables.cuh"
#include "cuda/vector.cuh"

namespace tvr::cuda {
namespace {

using Slot = GroupWeights<float>;  // one column of one group

template <class T>
constexpr int kVectorBytes = kVectorValues * sizeof(T);

// A block's part of its task.
struct alignas(16) Tile {
  const char* src;  // row 0 of the first slice, where shared memory's column 0 comes from
  char* dst;        // the first output
  int32_t origin;   // source pixel j starts at shared memory's column j * pixel_pitch - origin
  int32_t values;   // of a row, that some output reads
  int32_t rows, groups, columns, planes, first_channel, lanes;
  int32_t columns_at;
  bool at_edge;  // some load would reach outside the tensor
};

__device__ __forceinline__ RowRecord<float> row_record(const Task& task, int32_t group) {
  return {dynamic_shared() + kTileSlotBytes + group * task.tile.row_record, task.tables.capacity};
}

__device__ __forceinline__ ColumnRecord<float> column_record(const Task& task, const Tile& tile,
                                                             int32_t x) {
  return {
      reinterpret_cast<float*>(dynamic_shared() + tile.columns_at + x * task.tile.column_record)};
}

// The groups of a run lie a fixed distance apart, so that one address serves them all.
__device__ __forceinline__ Slot* slots_of(const TileShape& shape, int32_t run, int32_t member,
                                          int32_t run_bits) {
  return reinterpret_cast<Slot*>(dynamic_shared()) + run * shape.pitch +
         member * (slot_of(kTileValues) >> run_bits);
}

__device__ __forceinline__ void copy_to_shared(int32_t to, const char* from, int bytes) {
#pragma unroll 1
  for (int at = threadIdx.x * 16; at < bytes; at += kThreads * 16) {
    copy_async(shared_address(dynamic_shared()) + to + at, from + at);
  }
}

// Whether a load could leave the tensor, for a tile that reads `pixels` pixels a row from `src` on.
template <class T>
__device__ __forceinline__ bool reaches_outside(const Task& task, const Tile& tile, const char* src,
                                                int32_t pixels) {
  const TileShape& shape = task.tile;
  const Axis& y = task.job.y;
  const RowHeader a = row_record(task, 0).header(), b = row_record(task, tile.groups - 1).header();
  // A group of nothing but padding lists the top of its neighbour's window, not the bottom.
  const auto bottom = static_cast<int32_t>(
      clamp<int64_t>(int64_t{max(a.last, b.last)} + y.taps, 0, y.in_size() - 1));
  const char* last_row = step(step(src, bottom, shape.src_row), tile.planes - 1, shape.src_plane);
  const char* highest = step(last_row, pixels - 1, shape.src_pixel) + (tile.lanes - 1) * sizeof(T);
  const char* lowest = step(tile.src, min(a.first, b.first), shape.src_row);
  lowest -= reinterpret_cast<uintptr_t>(lowest) % 4;
  return lowest < task.job.src.data || highest + kVectorBytes<T> + 4 > shape.src_end;
}

// Finds the block's tile and puts its part of the tables in shared memory.
template <class T>
__device__ __forceinline__ const Tile& open_tile(const Task& task, uint32_t block) {
  const Job& job = task.job;
  const TileShape& shape = task.tile;
  const int32_t x = shape.tiles_across.split(block) * shape.columns;
  const int32_t tile_groups = shape.groups.value * shape.passes;
  const int32_t first_group = shape.tiles_down.split(block) * tile_groups, y = first_group * kGroup;
  const int32_t slice = shape.plane_tiles.split(block) * shape.planes;
  Tile tile;
  tile.rows = min(tile_groups * kGroup, shape.height - y);
  tile.groups = static_cast<uint32_t>(tile.rows + kGroup - 1) / kGroup;
  tile.columns = min(shape.columns, shape.width - x);
  tile.planes = min(shape.planes, task.slices.count - slice);
  tile.first_channel = slice * task.slices.channel_step;
  tile.lanes = min(task.slices.lanes, job.channels - tile.first_channel);
  tile.columns_at = shape.columns_at;

  const char* columns = step(task.tables.columns, x, shape.column_record);
  const int early = reinterpret_cast<uintptr_t>(columns) % 16;
  copy_to_shared(kTileSlotBytes, step(task.tables.rows, first_group, shape.row_record),
                 tile.groups * shape.row_record);
  copy_to_shared(tile.columns_at, columns - early, early + tile.columns * shape.column_record);
  tile.columns_at += early;
  commit_copies();
  wait_for_copies<0>();
  __syncthreads();

  __shared__ Tile shared;
  if (threadIdx.x == 0) {
    const int64_t dst_plane = block * job.dst.n + slice * task.slices.dst_stride;
    char* dst = static_cast<char*>(job.dst.data) + dst_plane * shape.dst_size;
    tile.dst = step(step(dst, y, shape.dst_row), x, shape.dst_pixel);
    const T* plane =
        static_cast<const T*>(job.src.data) + block * job.src.n + slice * task.slices.src_stride;

    const int32_t left = column_record(task, tile, 0).first();
    const int32_t right = column_record(task, tile, tile.columns - 1).first();
    const int32_t first = min(left, right), pixels = abs(right - left) + job.x.taps;
    const char* src = step(reinterpret_cast<const char*>(plane), first, shape.src_pixel);
    const uint32_t early =
        shape.grain < 4 ? 0 : reinterpret_cast<uintptr_t>(src) & (shape.grain - 1);
    tile.src = src - early;
    tile.origin = static_cast<uint32_t>(first) * shape.pixel_pitch - early / sizeof(T);
    tile.values = early / sizeof(T) + (pixels - 1) * shape.pixel_pitch + tile.lanes;

    tile.at_edge = reaches_outside<T>(task, tile, src, pixels);
    shared = tile;
  }
  __syncthreads();
  return shared;
}

template <class T, class Values>
__device__ __forceinline__ void add_row(const Slot weights, const Values& values,
                                        Slot (&sums)[kVectorValues]) {
#pragma unroll
  for (int v = 0; v < kVectorValues; ++v) {
    const float value = values.value(v);
#pragma unroll
    for (int r = 0; r < kGroup; ++r) {
      // Skipping zero weights keeps a NaN out of the windows that do not hold it.
      if (!kHasNaN<T> || weights.row[r] != 0)
        sums[v].row[r] = fmaf(weights.row[r], value, sums[v].row[r]);
    }
  }
}

// Adds `count` listed rows to the sums of a vector of columns. `load(row)` fetches one. Four loads
// are always in flight, the last few perhaps of the list's padding.
template <class T, bool kAlignedList, class Load>
__device__ __forceinline__ void add_rows(const int32_t* rows, const Slot* weights, int32_t count,
                                         Load load, Slot (&sums)[kVectorValues]) {
  const auto four = [&] {
    return kAlignedList ? *reinterpret_cast<const int4*>(rows)
                        : int4{rows[0], rows[1], rows[2], rows[3]};
  };
  const int4 first = four();
  decltype(load(0)) ahead[] = {load(first.x), load(first.y), load(first.z), load(first.w)};
#pragma unroll 1
  for (; count > 4; count -= 4, weights += 4) {
    rows += 4;
    const int4 later = four();
    const int32_t next[] = {later.x, later.y, later.z, later.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto values = ahead[i];
      ahead[i] = load(next[i]);
      add_row<T>(weights[i], values, sums);
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (i > 0 && i >= count) break;
    add_row<T>(weights[i], ahead[i], sums);
  }
}

// Filters the rows of one group at one vector of columns, whose row 0 is at `top`.
template <class T, Alignment kAlignment, bool kWide, bool kAtEdge>
__device__ __forceinline__ void filter_vector(const Task& task, const char* top,
                                              const RowRecord<float>& record, Slot* slots) {
  using Values = Vector<T, kAlignment>;
  const uint32_t stride = task.tile.src_row;
  const auto load = [&](int32_t row) {
    const char* address = step(top, row, stride);
    if (!kAtEdge) return Values::load(address);
    return Values::load_within(address, static_cast<const char*>(task.job.src.data),
                               task.tile.src_end);
  };
  if constexpr (!kWide) {
    Slot sums[kVectorValues] = {};
    add_rows<T, true>(record.rows(), record.weights(), record.header().count, load, sums);
#pragma unroll
    for (int v = 0; v < kVectorValues; ++v) slots[v] = sums[v];
  } else {
#pragma unroll
    for (int v = 0; v < kVectorValues; ++v) slots[v] = {};
    const int32_t count = record.header().count;
#pragma unroll 1
    for (int32_t at = 0, end = record.header().block_end; at < count; at = end, end += kSumBlock) {
      Slot sums[kVectorValues] = {};
      add_rows<T, false>(record.rows() + at, record.weights() + at, min(end, count) - at, load,
                         sums);
#pragma unroll
      for (int v = 0; v < kVectorValues; ++v) {
        Slot total = slots[v];
#pragma unroll
        for (int r = 0; r < kGroup; ++r) total.row[r] += sums[v].row[r];
        slots[v] = total;
      }
    }
  }
}

template <class T, Alignment kAlignment, bool kWide = false, bool kAtEdge = false>
__device__ __forceinline__ void filter_rows(const Task& task, const Tile& tile, int first_group) {
  const TileShape& shape = task.tile;
#pragma unroll 1
  for (uint32_t item = fresh(threadIdx.x); item < kTileValues / kVectorValues; item += kThreads) {
    uint32_t line = item;
    const int32_t vector = shape.vectors.split(line), column = vector * kVectorValues;
    uint32_t plane = line;
    const int32_t group = first_group + shape.groups.split(plane);
    if (column >= tile.values || group >= tile.groups || plane >= tile.planes) continue;
    const char* top =
        step(tile.src, plane, shape.src_plane) + static_cast<uint32_t>(column * sizeof(T));
    if (shape.segmented) {
      uint32_t pixel = vector;
      const int32_t lane = shape.pixel_vectors.split(pixel) * kVectorValues;
      if (lane >= tile.lanes) continue;
      top = step(tile.src, pixel, shape.src_pixel) + static_cast<uint32_t>(lane * sizeof(T));
    }
    const int32_t run = line >> shape.run_bits;
    filter_vector<T, kAlignment, kWide, kAtEdge>(
        task, top, row_record(task, group),
        slots_of(shape, run, line - (run << shape.run_bits), shape.run_bits) + slot_of(column));
  }
}

// Adds `taps` taps of one output column, from shared memory's `column` on, to the sums of a run.
template <class T, int kRun>
__device__ __forceinline__ void add_taps(const Slot* slots, int32_t column, int32_t pixel_pitch,
                                         const float* weights, int taps, Slot (&sums)[kRun]) {
  const float* end = weights + taps;
#pragma unroll(kRun == 1 ? 4 : 1)
  do {
    const float weight = *weights;
#pragma unroll
    for (int g = 0; g < kRun; ++g) {
      const Slot slot = slots[slot_of(column) + g * (slot_of(kTileValues) / kRun)];
#pragma unroll
      for (int r = 0; r < kGroup; ++r) {
        if (!kHasNaN<T> || weight != 0) sums[g].row[r] = fmaf(weight, slot.row[r], sums[g].row[r]);
      }
    }
    column += pixel_pitch;
  } while (++weights != end);
}

template <class T, int kRunBits, bool kMayConvert>
__device__ __forceinline__ void filter_columns(const Task& task, const Store& store,
                                               const Tile& tile, int first_group) {
  constexpr int kRun = 1 << kRunBits, kRows = kRun * kGroup;
  const TileShape& shape = task.tile;
  const uint32_t items = shape.inner.value * shape.outer.value * shape.runs.value * tile.planes;
#pragma unroll 1
  for (uint32_t item = fresh(threadIdx.x); item < items; item += kThreads) {
    uint32_t run = item;
    const int32_t inner = shape.inner.split(run), outer = shape.outer.split(run);
    const int32_t x = shape.lanes_first ? outer : inner, lane = shape.lanes_first ? inner : outer;
    uint32_t plane = run;
    const int32_t y = first_group * kGroup + shape.runs.split(plane) * kRows;
    if (x >= tile.columns || lane >= tile.lanes || y >= tile.rows) continue;

    const ColumnRecord<float> record = column_record(task, tile, x);
    const int32_t first = record.first(), taps = task.job.x.taps, pixel_pitch = shape.pixel_pitch;
    const int32_t column = static_cast<uint32_t>(first) * pixel_pitch - tile.origin + lane;
    const Slot* slots = slots_of(shape, run, 0, kRunBits);
    Slot sums[kRun] = {};
    if (kRun == 1 && shape.wide_columns) {
      int end = kSumBlock - ((first - int64_t{task.job.x.box_start}) & (kSumBlock - 1));
      for (int k = 0; k < taps; k = end, end += kSumBlock) {
        Slot block[1] = {};
        add_taps<T>(slots, column + k * pixel_pitch, pixel_pitch, record.weights() + k,
                    min(end, taps) - k, block);
#pragma unroll
        for (int r = 0; r < kGroup; ++r) sums[0].row[r] += block[0].row[r];
      }
    } else {
      add_taps<T>(slots, column, pixel_pitch, record.weights(), taps, sums);
    }

    const uint32_t stride = shape.dst_row;
    char* out = step(step(tile.dst, plane, shape.dst_plane), y, stride);
    out = step(step(out, x, shape.dst_pixel), lane, shape.dst_lane);
    const int32_t channel = tile.first_channel + plane * task.slices.channel_step + lane;
    with_finisher<T, kMayConvert>(store, channel, [&](auto finish) {
      if (const int32_t rows = tile.rows - y; rows >= kRows) {
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          store_global(r < 2 ? out + r * stride : step(out, r, stride),
                       finish(sums[r / kGroup].row[r % kGroup]));
        }
      } else {
#pragma unroll
        for (int r = 0; r < kRows - 1; ++r) {
          if (r >= rows) break;
          store_global(r < 2 ? out + r * stride : step(out, r, stride),
                       finish(sums[r / kGroup].row[r % kGroup]));
        }
      }
    });
  }
}

template <class T, class Tasks>
__global__ void __launch_bounds__(kThreads, 4)
    tile_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  constexpr bool kMayConvert = Tasks::kMayConvert;
  constexpr Alignment kLeast = sizeof(T) == 4 ? Alignment::kWord : Alignment::kElement;
  uint32_t block = blockIdx.x;
  const Task& task = tasks.find(block);
  const TileShape& shape = task.tile;
  const Tile& tile = open_tile<T>(task, block);
#pragma unroll 1
  for (int group = 0; group < tile.groups; group += shape.groups.value) {
    if (group > 0) __syncthreads();
    if (tile.at_edge || (shape.wide_rows && shape.grain < kVectorBytes<T>)) {
      filter_rows<T, kLeast, true, true>(task, tile, group);
    } else if (shape.wide_rows) {
      filter_rows<T, Alignment::kVector, true>(task, tile, group);
    } else if (shape.grain == kVectorBytes<T>) {
      filter_rows<T, Alignment::kVector>(task, tile, group);
    } else if (kLeast == Alignment::kWord || shape.grain >= 4) {
      filter_rows<T, Alignment::kWord>(task, tile, group);
    } else {
      filter_rows<T, kLeast>(task, tile, group);
    }
    __syncthreads();
    if (shape.run_bits == 2) {
      filter_columns<T, 2, kMayConvert>(task, store, tile, group);
    } else if (shape.run_bits == 1) {
      filter_columns<T, 1, kMayConvert>(task, store, tile, group);
    } else {
      filter_columns<T, 0, kMayConvert>(task, store, tile, group);
    }
  }
}

}  // namespace

void launch_tile(const Work& work, const Launch& launch) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto kernel =
        visit_tuned(work.store.from, []<class T>(T) { return tile_kernel<T, Tasks>; });
    start("tile", kernel, {launch.blocks, kThreads, launch.shared_bytes, work.stream}, tasks,
          work.store);
  });
}

}  // namespace tvr::cuda
