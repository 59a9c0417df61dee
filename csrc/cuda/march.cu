// The path for narrow filters: a warp marches down a strip of the image, with no barrier and no
// intermediate values in memory.
//
// Source rows stream through a small ring in shared memory, as raw bytes. A thread owns a few
// output columns and keeps their weights in registers. For each source row it filters along the
// row, and passes the result to the vertical filter, whose state is a few registers per column:
//
//   gathering (enlarging, or not antialiased)  the last kDepth rows; an output is their weighted
//   sum scattering (shrinking with antialias)      the sums of the next kDepth outputs; a row adds
//   to all
//
// Either way kDepth is the filter's diameter, whatever the ratio. A block is one warp, so that the
// compiler knows all of the bookkeeping to be uniform.
#include <utility>

#include "cuda/tables.cuh"

namespace tvr::cuda {
namespace {

// A warp's part of its task.
struct Strip {
  int32_t first_value, values, first_channel;
  int32_t y, rows;
  int32_t left;  // bytes into a source row at which the strip's part starts
  char* dst;     // the start of output row `y`
};

// Copies the chunks of `wanted` bytes that this thread owns, reading only what lies in [begin,
// end).
__device__ __attribute__((noinline)) void fetch_within(SharedAddress to, const char* from,
                                                       int32_t wanted, const char* begin,
                                                       const char* end) {
#pragma unroll 1
  for (int at = 0; at < wanted; at += kWarp / kMarchStage * 16) {
    const bool whole = from + at >= begin && from + at + 16 <= end;
    copy_async(to + at, from + at, whole);
#pragma unroll 1
    for (int i = at; i < at + 16 && !whole; ++i) {
      if (from + i >= begin && from + i < end) *shared_pointer<char>(to + i) = __ldg(from + i);
    }
  }
}

// Streams the strip's part of each source row into shared memory, kMarchStage rows at a time. It
// copies whole 16-byte chunks, so a row keeps its misalignment.
struct Ring {
  static constexpr int kLanesPerRow = kWarp / kMarchStage, kHop = kLanesPerRow * 16;

  const char* mine;   // this thread's row of the next stage to fetch
  SharedAddress to;   // where its first chunk goes in stage 0
  int32_t bytes;      // of a row, less those before this thread's first chunk
  int32_t unfetched;  // rows, less those before this thread's
  int32_t rows, pitch;
  uint32_t stride, low_address;  // of the source's rows, and of the next one to be read
  bool at_edge;                  // some chunk may reach outside the tensor

  __device__ __forceinline__ void fetch(const Task& task, int32_t stage_at) {
    const uint32_t early = reinterpret_cast<uintptr_t>(mine) % 16;
    const auto* from =
        reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(mine) & ~uintptr_t{15});
    const int32_t wanted = unfetched > 0 ? early + bytes : 0;
    if (at_edge) [[unlikely]] {
      fetch_within(to + stage_at, from, wanted, static_cast<const char*>(task.job.src.data),
                   task.march.src_end);
    } else {
#pragma unroll
      for (int at = 0; at < 3 * kHop; at += kHop)
        copy_async(to + stage_at + at, from + at, at < wanted);
#pragma unroll 1
      for (int at = 3 * kHop; at < pitch; at += 2 * kHop) {
        copy_async(to + stage_at + at, from + at, at < wanted);
        copy_async(to + stage_at + at + kHop, from + at + kHop, at + kHop < wanted);
      }
    }
    commit_copies();
    mine = step(mine, kMarchStage, stride);
    unfetched -= kMarchStage;
  }
};

__device__ __forceinline__ Ring open_ring(const Task& task, const char* top, int32_t bytes,
                                          int32_t rows) {
  const MarchShape& shape = task.march;
  const int row = threadIdx.x / Ring::kLanesPerRow, first = threadIdx.x % Ring::kLanesPerRow * 16;
  const bool at_edge = top - 15 < task.job.src.data ||
                       step(top, max(rows - 1, 0), shape.src_row) + bytes + 15 > shape.src_end;
  Ring ring{step(top, row, shape.src_row) + first,
            fresh(shared_address(dynamic_shared()) + kMarchRingAt + row * shape.pitch + first),
            bytes - first,
            rows - row,
            uniform(rows),
            uniform(shape.pitch),
            uniform(shape.src_row),
            uniform(static_cast<uint32_t>(reinterpret_cast<uintptr_t>(top))),
            uniform(int{at_edge}) != 0};
#pragma unroll 1
  for (int stage = 0; stage < kMarchStages - 1; ++stage)
    ring.fetch(task, stage * kMarchStage * ring.pitch);
  return ring;
}

// The start of shared memory. Source rows are counted from the strip's first.
struct Schedule {
  int32_t ends[kMarchMaxRows + 4];  // output i is ready after this many source rows
  float
      weights[kMarchMaxWeights];  // `depth` for each source row if scattering, else for each output
};
static_assert(sizeof(Schedule) <= kMarchRingAt);

__device__ __forceinline__ void write_schedule(const Task& task, const Strip& strip, int32_t top,
                                               int32_t source_rows) {
  Schedule& schedule = *reinterpret_cast<Schedule*>(dynamic_shared());
  const int32_t depth = task.march.depth;
  const bool scatters = task.march.scatters;
#pragma unroll 1
  for (int i = threadIdx.x * 4; i < (scatters ? source_rows : strip.rows) * depth; i += kWarp * 4) {
    *reinterpret_cast<int4*>(schedule.weights + i) = {};
  }
  if (threadIdx.x == 0) schedule.ends[strip.rows] = INT32_MAX;
#pragma unroll 1
  for (int first = 0; first < strip.rows; first += kWarp) {
    const int i = min(first + static_cast<int>(threadIdx.x), strip.rows - 1);
    const auto record = WindowRecord::in(task.tables.rows, task.job.y.taps, strip.y + i);
    const Window window = record.window();
    schedule.ends[i] = window.end() - top;
    __syncwarp();
    int ready = max(i - depth, 0);  // outputs that are done before the row at hand
#pragma unroll 1
    for (int k = 0; k < window.count; ++k) {
      int at = (i + 1) * depth - window.count + k;
      if (scatters) {
        const int row = window.first - top + k;
        while (schedule.ends[ready] <= row) ++ready;
        // One output too many can come only from rounding at the support's edge, with no weight.
        if (i - ready == depth) continue;
        at = row * depth + i - ready;
      }
      schedule.weights[at] = __ldg(record.weights() + k);
    }
  }
}

template <int kDepth>
struct alignas(kDepth == 4 ? 16 : 8) StepWeights {
  float slot[kDepth];
};

// An unsigned integer's bits are read as a subnormal float; see Task::row_gain.
template <class T>
__device__ __forceinline__ float read_value(SharedAddress address) {
  const T value = *shared_pointer<T>(address);
  if constexpr (std::is_unsigned_v<T>) return bit_cast<float>(uint32_t{value});
  return widen<float>(value);
}

template <class T, bool kConverts, int kVariant>
__device__ __forceinline__ void march(const Task& task, const Store& store, const Strip& strip,
                                      Ring ring) {
  constexpr MarchVariant kSizes = kMarchSizes[kVariant];
  constexpr int kTaps = kSizes.taps, kDepth = kSizes.depth, kColumns = kSizes.columns;
  const MarchShape& shape = task.march;
  const int32_t pixel_bytes = uniform(shape.src_pixel);
  const uint32_t dst_row = uniform(shape.dst_row);
  const SharedAddress shared = uniform(shared_address(dynamic_shared()));

  // Threads beyond the strip's end repeat its last value, which spares every store a test.
  float weights[kColumns][kTaps];
  SharedAddress from[kColumns];
  char* to[kColumns];
  int32_t lanes[kColumns];
  Finisher<T, kConverts> finishers[kColumns];
#pragma unroll
  for (int q = 0; q < kColumns; ++q) {
    uint32_t x =
        strip.first_value + min(q * kWarp + static_cast<int>(threadIdx.x), strip.values - 1);
    const int32_t lane = shape.lanes.split(x);
    const auto record = ColumnRecord<float>::in(task.tables.columns, kTaps, x);
#pragma unroll
    for (int k = 0; k < kTaps; ++k) weights[q][k] = __ldg(record.weights() + k);
    from[q] = fresh(shared + kMarchRingAt + __ldg(&record.first()) * pixel_bytes +
                    lane * sizeof(T) - strip.left);
    to[q] = step(step(strip.dst, x, shape.dst_pixel), lane, shape.dst_lane);
    lanes[q] = lane;
  }
#pragma unroll
  for (int q = 0; q < kColumns; ++q) finishers[q] = {store, strip.first_channel + lanes[q]};
  const auto weights_of_step = [&](int index) {
    return *shared_pointer<StepWeights<kDepth>>(shared + offsetof(Schedule, weights) +
                                                index * kDepth * 4);
  };

  float state[kDepth][kColumns] = {};
  const auto shift_in = [&](const float (&last)[kColumns]) {
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
#pragma unroll
      for (int q = 0; q < kColumns; ++q) state[d][q] = d + 1 < kDepth ? state[d + 1][q] : last[q];
    }
  };

  const auto take_row = [&](int row, int32_t row_at) {
    float sums[kColumns] = {};
#pragma unroll
    for (int k = 0; k < kTaps; ++k) {
      const int32_t tap_at = fresh(row_at + k * pixel_bytes);
#pragma unroll
      for (int q = 0; q < kColumns; ++q)
        sums[q] = fmaf(weights[q][k], read_value<T>(from[q] + tap_at), sums[q]);
    }
    if (!kSizes.scatters) return shift_in(sums);
    const StepWeights<kDepth> shares = weights_of_step(row);
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
#pragma unroll
      for (int q = 0; q < kColumns; ++q) state[d][q] = fmaf(shares.slot[d], sums[q], state[d][q]);
    }
  };

  const auto store_row = [&](int output) {
    float results[kColumns];
#pragma unroll
    for (int q = 0; q < kColumns; ++q) results[q] = kSizes.scatters ? state[0][q] : 0;
    if (!kSizes.scatters) {
      const StepWeights<kDepth> shares = weights_of_step(output);
#pragma unroll
      for (int d = 0; d < kDepth; ++d) {
#pragma unroll
        for (int q = 0; q < kColumns; ++q)
          results[q] = fmaf(shares.slot[d], state[d][q], results[q]);
      }
    }
    with_element_type<T, kConverts>(store, [&]<class Out>(Out) {
#pragma unroll
      for (int q = 0; q < kColumns; ++q) {
        store_global(step(to[q], output, dst_row), finishers[q].template finish<Out>(results[q]));
      }
    });
    if (kSizes.scatters) shift_in({});
  };

  const int32_t stage_bytes = kMarchStage * ring.pitch;
  int32_t output = 0, row_at = 0, free_stage = (kMarchStages - 1) * stage_bytes;
  __syncwarp();
  int32_t end = *shared_pointer<int32_t>(shared);
#pragma unroll 1
  for (int32_t row = 0;; ++row) {
#pragma unroll 1
    while (end <= row) {
      end = *shared_pointer<int32_t>(shared + 4 * output + 4);
      store_row(output++);
    }
    if (row % kMarchStage == 0 || row == ring.rows) {
      if (row == ring.rows) break;
      wait_for_copies<kMarchStages - 2>();
      __syncwarp();
      ring.fetch(task, free_stage);
      if (row_at == kMarchStages * stage_bytes) row_at = 0;
      free_stage = row_at;
    }
    take_row(row, row_at + ring.low_address % 16);
    row_at += ring.pitch;
    ring.low_address += ring.stride;
  }
}

template <class T, bool kConverts, int... kVariants>
__device__ __forceinline__ void march_variant(const Task& task, const Store& store,
                                              const Strip& strip, const Ring& ring,
                                              std::integer_sequence<int, kVariants...>) {
  const int variant = uniform(task.march.variant);
  (void)((variant == kVariants &&
          (march<T, kConverts, kVariants>(task, store, strip, ring), true)) ||
         ...);
}

// As many as leave each thread the registers that its loop needs, where the GPU holds that many.
template <class Tasks, bool kConverts>
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int kResidentWarps = kConverts ? 20 : (Tasks::kMayConvert ? 24 : 28);
#else
constexpr int kResidentWarps = 16;
#endif

template <class T, class Tasks, bool kConverts>
__global__ void __launch_bounds__(kWarp, kResidentWarps<Tasks, kConverts>)
    march_kernel(const __grid_constant__ Tasks tasks, const Store store) {
  uint32_t block = blockIdx.x;
  const Task& task = tasks.find_in_warp(block);
  const Job& job = task.job;
  const MarchShape& shape = task.march;
  Strip strip;
  strip.first_value = shape.strips.split(block) * shape.values;
  strip.values = min(shape.values, shape.row_values - strip.first_value);
  strip.y = shape.bands.split(block) * shape.rows;
  strip.rows = min(shape.rows, shape.height - strip.y);
  const int32_t slice = shape.slices.split(block);
  strip.first_channel = slice * task.slices.channel_step;
  const int64_t dst_plane = block * job.dst.n + slice * task.slices.dst_stride;
  strip.dst =
      step(static_cast<char*>(job.dst.data) + dst_plane * shape.dst_size, strip.y, shape.dst_row);

  // The source: from the windows of the strip's two ends, and of all its rows.
  uint32_t x = strip.first_value + (threadIdx.x % 2 ? strip.values - 1 : 0);
  shape.lanes.split(x);
  const int32_t pixel = ColumnRecord<float>::in(task.tables.columns, job.x.taps, x).first();
  const auto window = [&](int i) {
    return WindowRecord::in(task.tables.rows, job.y.taps, strip.y + min(i, strip.rows - 1))
        .window();
  };
  static_assert(kMarchMaxRows <= 2 * kWarp);
  const Window upper = window(threadIdx.x), lower = window(threadIdx.x + kWarp);
  const int32_t top = -warp_max(-upper.first),
                source_rows = warp_max(max(upper.end(), lower.end())) - top;
  strip.left = -warp_max(-pixel) * shape.src_pixel;
  const int32_t right =
      (warp_max(pixel) + job.x.taps - 1) * shape.src_pixel + shape.lanes.value * sizeof(T);
  const T* plane =
      static_cast<const T*>(job.src.data) + block * job.src.n + slice * task.slices.src_stride;
  const Ring ring =
      open_ring(task, step(reinterpret_cast<const char*>(plane), top, shape.src_row) + strip.left,
                right - strip.left, source_rows);
  write_schedule(task, strip, top, source_rows);
  march_variant<T, kConverts>(task, store, strip, ring,
                              std::make_integer_sequence<int, kMarchVariants>{});
}

}  // namespace

void launch_march(const Work& work, const Launch& launch) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto kernel = visit_tuned(work.store.from, [&]<class T>(T) {
      return work.store.converts() ? march_kernel<T, Tasks, Tasks::kMayConvert>
                                   : march_kernel<T, Tasks, false>;
    });
    start("march", kernel, {launch.blocks, kWarp, launch.shared_bytes, work.stream}, tasks,
          work.store);
  });
}

}  // namespace tvr::cuda
