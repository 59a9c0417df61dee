// OpenCV's arithmetic, for any strides and any store step.
//
// A thread walks down its block's tile with a few values of a row. It keeps their taps in
// registers, and the horizontal sums of the latest two source rows, which the next output may
// share.
#include "core/opencv/two_taps.h"
#include "cuda/common/instructions.cuh"
#include "cuda/common/launch.cuh"
#include "cuda/families/two_taps/task.h"

namespace tvr::cuda {
namespace {

constexpr int kValues = kTwoTapsValues;

// A block's outputs.
struct Tile {
  int32_t left, top, channel;
  int32_t pixels, rows, lanes;
  const char* src;  // the corner of its image, in its first channel
  int64_t dst;      // likewise, in elements

  __device__ __forceinline__ Tile(const TwoTapsTask& task, uint32_t block) {
    const Job& job = task.job;
    left = task.tiles_across.split(block) * task.pixels.value;
    top = task.tiles_down.split(block) * task.rows;
    channel = task.slices.split(block) * task.lanes.value;
    pixels = min(static_cast<int32_t>(task.pixels.value), job.x.outputs - left);
    rows = min(task.rows, job.y.outputs - top);
    lanes = min(static_cast<int32_t>(task.lanes.value), job.channels - channel);
    src = static_cast<const char*>(job.src.data) + block * job.src.n + channel * job.src.c;
    dst = block * job.dst.n + channel * job.dst.c;
  }
};

// The two kinds of source. Each turns rows and columns into the places that read() takes. The whole
// block opens one, with the taps of one of the tile's rows in each thread, and then calls
// next_stage(first) until that has returned the tile's end: rows from `first` to there can be read.

class InPlace {
 public:
  using Column = int64_t;
  static constexpr bool kMayTieToEven = true;
  static constexpr int kResidentBlocks = 6;

  __device__ __forceinline__ InPlace(const TwoTapsTask& task, const Tile& tile, const TwoTaps&)
      : view_(task.job.src), tile_(tile) {}

  __device__ __forceinline__ int32_t next_stage(int32_t) const {
    __syncthreads();
    return tile_.rows;
  }
  __device__ __forceinline__ int32_t row(int32_t y, bool) const { return y; }
  __device__ __forceinline__ Column column(int32_t x, int32_t lane) const {
    return x * view_.x + lane * view_.c;
  }
  __device__ __forceinline__ uint32_t read(int32_t row, Column column) const {
    return load_global<uint8_t>(tile_.src + row * view_.y + column);
  }

 private:
  const View view_;
  const Tile& tile_;
};

// A row keeps its address modulo kChunk in its slot, so that it is copied in whole chunks.
class Staged {
 public:
  using Column = SharedAddress;
  static constexpr bool kMayTieToEven = false;
  static constexpr int kResidentBlocks = kTwoTapsResidentBlocks;

  __device__ __forceinline__ Staged(const TwoTapsTask& task, const Tile& tile, const TwoTaps& y)
      : task_(task), rows_(uniform(tile.rows)) {
    const int32_t end = threadIdx.x % 2 * (tile.pixels - 1);  // two lanes find an edge each
    const TwoTaps x = two_taps(task.job.x, tile.left + end, Pass::kHorizontal);
    left_ = __shfl_sync(~0u, x.first, 0);
    corner_ = tile.src + left_ * task.job.src.x;
    const int32_t bytes = (__shfl_sync(~0u, x.second, 1) - left_) * pixel_bytes() + tile.lanes;
    used_ = round_up(bytes + kChunk - 1, kChunk);
    inputs()[2 * threadIdx.x] = y.first;
    inputs()[2 * threadIdx.x + 1] = y.second;
    __syncthreads();
    start_copies(0);
  }

  __device__ __forceinline__ int32_t next_stage(int32_t first) const {
    wait_for_copies<0>();
    __syncthreads();
    const int32_t end = uniform(end_of_stage(first));
    if (end < rows_) start_copies(end);
    return end;
  }

  // For the thread's own output row. An `is_next` row is the one after that output's first.
  __device__ __forceinline__ int32_t row(int32_t y, bool is_next) const {
    const Stages& stages = task_.stages;
    uint32_t stage = threadIdx.x;
    const int32_t in_stage = stages.rows.split(stage);
    const int32_t slot = stages.per_output > 0 ? in_stage * stages.per_output + is_next
                                               : y - inputs()[2 * (threadIdx.x - in_stage)];
    return stage % 2 * stages.bytes + slot * stages.pitch + address_of(corner_, y) % kChunk;
  }
  __device__ __forceinline__ Column column(int32_t x, int32_t lane) const {
    return fresh(shared_address(dynamic_shared()) + (x - left_) * pixel_bytes() + lane);
  }
  __device__ __forceinline__ uint32_t read(int32_t row, Column column) const {
    return *shared_pointer<uint8_t>(column + row);
  }

 private:
  // The two source rows of each row of the tile.
  static __device__ __forceinline__ int32_t* inputs() {
    __shared__ int32_t rows[2 * kTwoTapsThreads];
    return rows;
  }
  __device__ __forceinline__ int32_t pixel_bytes() const {
    return static_cast<int32_t>(task_.job.src.x);
  }
  __device__ __forceinline__ uintptr_t address_of(const char* corner, int32_t y) const {
    return reinterpret_cast<uintptr_t>(advanced(corner, y, static_cast<int32_t>(task_.job.src.y)));
  }
  __device__ __forceinline__ int32_t end_of_stage(int32_t first) const {
    return min(first + static_cast<int32_t>(task_.stages.rows.value), rows_);
  }

  // For the stage that starts with this row of the tile.
  __device__ __forceinline__ void start_copies(int32_t first) const {
    const Stages stages = task_.stages;
    const int32_t count = end_of_stage(first) - first, *const listed = inputs() + 2 * first;
    const int32_t top = listed[0], bottom = listed[2 * count - 1];
    const int32_t slots = stages.per_output > 0 ? stages.per_output * count : bottom - top + 1;
    uint32_t stage = first;
    stages.rows.split(stage);
    const SharedAddress to = shared_address(dynamic_shared()) + stage % 2 * stages.bytes;
    const auto chunk_at = [&](const char* corner, int32_t y) {
      return reinterpret_cast<const char*>(address_of(corner, y) / kChunk * kChunk);
    };
    // Threads stand side by side along a slot, in as many slots as they can fill.
    uint32_t first_slot = threadIdx.x, hop = kTwoTapsThreads;
    const int32_t first_chunk = stages.side_by_side.split(first_slot);
    stages.side_by_side.split(hop);
    hop = fresh(hop);
    const SharedAddress list = fresh(shared_address(listed));
    const auto for_each_chunk = [&](auto copy) {
      if (first_slot >= hop) return;
#pragma unroll 1
      for (int32_t at = first_chunk * kChunk; at < used_; at += kTwoTapsThreads * kChunk) {
#pragma unroll 1
        for (int32_t slot = first_slot; slot < slots; slot += hop) {
          const int32_t y =
              stages.per_output > 0
                  ? *shared_pointer<int32_t>(list + slot * (12 - 4 * stages.per_output))
                  : top + slot;
          copy(to + at + slot * stages.pitch, chunk_at(corner_ + at, y));
        }
      }
    };
    const char* const src_begin = static_cast<const char*>(task_.job.src.data);
    if (chunk_at(corner_, top) >= src_begin &&
        chunk_at(corner_, bottom) + used_ <= stages.src_end) {
      for_each_chunk([](SharedAddress to, const char* from) { copy_async(to, from); });
    } else {
      for_each_chunk([&](SharedAddress to, const char* from) {
        copy_clipped(to, from, src_begin, stages.src_end);
      });
    }
    commit_copies();
  }

  const TwoTapsTask& task_;
  const int32_t rows_;
  int32_t left_;
  int32_t used_;        // bytes of a slot
  const char* corner_;  // of row 0, at `left_`
};

// What a thread does for one row of outputs. It has the sums of two source rows, upper and lower.
struct alignas(16) Move {
  static constexpr int32_t kNone = -1;

  int32_t lower;  // the place of the new lower row; with kNone, both stay
  int32_t upper;  // that of the new upper row; with kNone, the old lower one takes its place
  uint32_t upper_weight, lower_weight;

  // For the thread's own row, after that of the lane before. A lone tap is put on the lower row.
  template <class Source>
  static __device__ __forceinline__ Move to(const TwoTaps& y, const Source& source) {
    const bool is_lone = y.first == y.second && y.second_weight == 0;
    const int32_t first = is_lone ? kNone : y.first;
    const int32_t old_first = __shfl_up_sync(~0u, first, 1);
    const int32_t old_second = __shfl_up_sync(~0u, y.second, 1);
    const bool follows = threadIdx.x % kWarp > 0;
    const bool stays = follows && y.second == old_second && (is_lone || first == old_first);
    const bool has_upper = is_lone || (follows && first == old_second);
    return {stays ? kNone : source.row(y.second, y.second != y.first),
            has_upper ? kNone : source.row(y.first, false), is_lone ? 0 : y.first_weight,
            is_lone ? y.first_weight : y.second_weight};
  }
};

struct Rows {
  Move moves[kTwoTapsThreads];
  int64_t dst[kTwoTapsThreads];  // in bytes
};

// One of a thread's values.
template <class Source>
struct Value {
  TwoTaps taps;
  typename Source::Column first, second;
  char* dst;
  int32_t entries;  // where its channel starts in the lookup
};

// Values beyond the tile repeat others, which spares every store a test.
template <class Source>
__device__ __forceinline__ Value<Source> locate(const TwoTapsTask& task, const Store& store,
                                                const Tile& tile, const Source& source, int size,
                                                int i) {
  const Job& job = task.job;
  const int32_t last_pack = tile.pixels * tile.lanes - kValues;
  uint32_t outer = task.packs ? min(static_cast<int32_t>(threadIdx.x) * kValues, last_pack) + i
                              : i * kTwoTapsThreads + threadIdx.x;
  const int32_t inner = (task.by_pixel ? task.lanes : task.pixels).split(outer);
  const int32_t lane = min(task.by_pixel ? inner : static_cast<int32_t>(outer), tile.lanes - 1);
  const int32_t x =
      tile.left + min(task.by_pixel ? static_cast<int32_t>(outer) : inner, tile.pixels - 1);
  const TwoTaps taps = two_taps(job.x, x, Pass::kHorizontal);
  const int64_t dst = lane * job.dst.c + job.place(store.patches, 0, x);
  return {taps, source.column(taps.first, lane), source.column(taps.second, lane),
          static_cast<char*>(job.dst.data) + dst * size, lane * store.lookup_pitch};
}

// Calls write(the row's offset, bytes) for each row of the tile.
template <class Source, class Write>
__device__ __forceinline__ void walk_down(const Source& source, const Rows& rows, int32_t count,
                                          const Value<Source> (&values)[kValues], bool ties_to_even,
                                          Write write) {
  using Sums = Pack<uint32_t, kValues>;
  const auto sums_of = [&](int32_t row) TVR_INLINED {
    Sums sums;
#pragma unroll
    for (int i = 0; i < kValues; ++i) {
      sums.at[i] = blend_columns(source.read(row, values[i].first),
                                 source.read(row, values[i].second), values[i].taps);
    }
    return sums;
  };
  Sums upper{}, lower{};
#pragma unroll 1
  for (int32_t y = 0; y < count;) {
    const int32_t end = source.next_stage(y);
#pragma unroll 1
    do {
      const Move move = rows.moves[y];
      if (move.lower != Move::kNone) {
        upper = move.upper == Move::kNone ? lower : sums_of(move.upper);
        lower = sums_of(move.lower);
      }
      const TwoTaps taps{0, 0, move.upper_weight, move.lower_weight};
      uint32_t bytes[kValues];
#pragma unroll
      for (int i = 0; i < kValues; ++i) {
        bytes[i] =
            blend_rows(upper.at[i], lower.at[i], taps, Source::kMayTieToEven && ties_to_even);
      }
      write(rows.dst[y], bytes);
    } while (++y < end);
  }
}

template <class Source, class Tasks>
__global__ void __launch_bounds__(kTwoTapsThreads, Source::kResidentBlocks)
    two_taps_kernel(const __grid_constant__ Tasks tasks, const Store given) {
  const Store store = Tasks::kMayConvert ? given : Store{};
  const int size = Tasks::kMayConvert ? element_size(store.to) : 1;
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<TwoTapsTask>();
  const Job& job = task.job;
  const Tile tile(task, block);

  __shared__ Rows rows;
  const int32_t y = tile.top + min(static_cast<int32_t>(threadIdx.x), tile.rows - 1);
  const TwoTaps taps = two_taps(job.y, y, Pass::kVertical);
  const Source source(task, tile, taps);
  rows.moves[threadIdx.x] = Move::to(taps, source);
  rows.dst[threadIdx.x] = (tile.dst + job.place(store.patches, y, 0)) * size;
  Value<Source> values[kValues];
#pragma unroll
  for (int i = 0; i < kValues; ++i) values[i] = locate(task, store, tile, source, size, i);

  const auto walk = [&](auto write) TVR_INLINED {
    walk_down(source, rows, uniform(tile.rows), values, job.ties_to_even, write);
  };
  if (uniform(int{task.packs})) {
    return walk([&](int64_t row, const uint32_t (&bytes)[kValues]) {
      store_global(values[0].dst + row, __byte_perm(__byte_perm(bytes[0], bytes[1], 0x40),
                                                    __byte_perm(bytes[2], bytes[3], 0x40), 0x5410));
    });
  }
  const int32_t repeats = Tasks::kMayConvert ? uniform(job.repeats) : 0;
  const auto store_each = [&](auto finish) TVR_INLINED {
    walk([&](int64_t row, const uint32_t (&bytes)[kValues]) {
      decltype(finish(0)) elements[kValues];
#pragma unroll
      for (int i = 0; i < kValues; ++i) elements[i] = finish(bytes[i] + values[i].entries);
#pragma unroll
      for (int i = 0; i < kValues; ++i) store_global(values[i].dst + row, elements[i]);
#pragma unroll 1
      for (int32_t k = 0; k < repeats; ++k) {
        row += store.patches.repeat_stride * size;
#pragma unroll
        for (int i = 0; i < kValues; ++i) store_global(values[i].dst + row, elements[i]);
      }
    });
  };
  if (store.lookup == nullptr) {
    return store_each([](uint32_t byte) { return static_cast<uint8_t>(byte); });
  }
  const char* const entries =
      static_cast<const char*>(store.lookup) + int64_t{tile.channel} * store.lookup_pitch * size;
  visit_bits(store.to, [&]<class Bits>(Bits) TVR_INLINED {
    store_each([&](uint32_t entry) { return load_global<Bits>(advanced(entries, entry, size)); });
  });
}

}  // namespace

void launch_two_taps(const Work& work, const Grid& grid) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const bool staged = work.host->as<TwoTapsTask>().stages.bytes > 0;
    start("two_taps", staged ? two_taps_kernel<Staged, Tasks> : two_taps_kernel<InPlace, Tasks>,
          geometry_of(grid, kTwoTapsThreads, work), tasks, work.store);
  });
}

}  // namespace tvr::cuda
