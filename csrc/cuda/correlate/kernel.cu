// The correlation kernel, for every rank. plan.h describes the tiling.
//
// No tap is ever padded with a zero weight, so a value reaches only the outputs whose window holds
// it. Shared memory beyond the input's edge is left as it was; it feeds only outputs that are
// dropped.
#include <cuda_pipeline.h>

#include <utility>

#include "cuda/common/launch.cuh"
#include "cuda/correlate/plan.h"

namespace tvr::cuda {
namespace {

__device__ Zyx operator+(Zyx a, Zyx b) { return {a.z + b.z, a.y + b.y, a.x + b.x}; }
__device__ Zyx operator-(Zyx a, Zyx b) { return {a.z - b.z, a.y - b.y, a.x - b.x}; }

template <class T>
__device__ T* address(const View& view, uint32_t image, Zyx at) {
  return static_cast<T*>(view.data) + image * view.n + uint32_t(at.z) * view.c +
         uint32_t(at.y) * view.y + uint32_t(at.x) * view.x;
}

// ---- Global to shared memory ----

// Starts to fill `box` from `corner` on, as far as `available` values reach along each axis.
// 16-bit values go to the first half of their quad, to be widened once all have arrived.
template <class T>
__device__ void stage_inputs(const T* corner, const View& view, Zyx available, const Box& box,
                             float4* shared) {
  constexpr int kQuadBytes = 4 * sizeof(T);
  const int planes = min(box.z.value, available.z), rows = min(box.y.value, available.y);
  const bool aligned = view.x == 1 && reinterpret_cast<uintptr_t>(corner) % kQuadBytes == 0 &&
                       (rows == 1 || view.y % 4 == 0) && (planes == 1 || view.c % 4 == 0);
  if (aligned && planes == 1 && available.x >= 4 * box.x.value) {  // most tiles of most images
#pragma unroll 2
    for (int index = threadIdx.x; index < rows * box.x.value; index += kCorrelateThreads) {
      uint32_t y = index;
      const uint32_t x = 4 * box.x.split(y);
      __pipeline_memcpy_async(shared + index, corner + (y * view.y + x), kQuadBytes);
    }
    return;
  }
#pragma unroll 1
  for (int index = threadIdx.x; index < rows * box.x.value; index += kCorrelateThreads) {
    uint32_t y = index;
    const uint32_t x = 4 * box.x.split(y);
    const int count = available.x - x;
    const auto each_plane = [&](int64_t offset, auto copy) {
      const T* from = corner + (y * view.y + offset);
      float4* to = shared + index;
      int left = planes;
#pragma unroll 1
      do {
        copy(reinterpret_cast<T*>(to), from);
        from += view.c;
        to += box.plane();
      } while (--left > 0);
    };
    if (aligned && count >= 4) {
      each_plane(x, [](T* to, const T* from) { __pipeline_memcpy_async(to, from, kQuadBytes); });
    } else {
      each_plane(x * view.x, [&](T* to, const T* from) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (i >= count) continue;
          if constexpr (sizeof(T) == 4) {
            __pipeline_memcpy_async(to + i, from + i * view.x, 4);
          } else {  // too small for an asynchronous copy
            to[i].bits = __ldg(&from[i * view.x].bits);
          }
        }
      });
    }
  }
}

template <class T>
__device__ void stage_weights(const View& view, Zyx first, Zyx count, const Box& box,
                              float* shared) {
#pragma unroll 1
  for (int index = threadIdx.x; index < count.z * box.plane(); index += kCorrelateThreads) {
    uint32_t z = index;
    const int x = box.x.split(z), y = box.y.split(z);
    if (y >= count.y || x >= count.x) continue;
    const T* from = address<T>(view, 0, first + Zyx{int(z), y, x});
    if constexpr (sizeof(T) == 4) {
      __pipeline_memcpy_async(shared + index, from, 4);
    } else {
      shared[index] = widen<float>(*from);
    }
  }
}

template <class T>
__device__ void widen_in_place(float4* shared, int quads) {
#pragma unroll 2
  for (int quad = threadIdx.x; quad < quads; quad += kCorrelateThreads) {
    T v[4];
    memcpy(v, __builtin_assume_aligned(shared + quad, 16), sizeof v);
    shared[quad] = {widen<float>(v[0]), widen<float>(v[1]), widen<float>(v[2]), widen<float>(v[3])};
  }
}

// Asks L2 for the inputs of the tile that will take this one's place, so that its block need not
// wait for them. Each thread asks for 32 values; the halo is left to the tiles before.
template <class T>
__device__ void prefetch_later_tile(const Correlation& job, const CorrelatePlan& plan) {
  uint32_t image = blockIdx.x + plan.resident_blocks, quads = threadIdx.x * 8;
  if (image >= gridDim.x) return;
  const Zyx tile = plan.tiles.take(image);
  const int x = 4 * plan.threads.x.split(quads), row = quads % kThreadRows;
  uint32_t z = quads / kThreadRows;
  const int y = plan.threads.y.split(z) * kThreadRows + row;
  const Zyx at{tile.z * plan.tile.z + int(z), tile.y * plan.tile.y + y, tile.x * plan.tile.x + x};
  if (int(z) < plan.tile.z && at.z < job.out_size.z && at.y < job.out_size.y &&
      at.x < job.out_size.x) {
    const T* first = address<T>(job.in, image, at + Zyx{job.taps.z - 1, job.taps.y - 1, 0});
    asm volatile("prefetch.global.L2 [%0];" ::"l"(first));
  }
}

// ---- Shared memory to registers ----

// A thread's outputs, each the sum of `total` and `block`.
struct Sums {
  static constexpr int kCount = 4 * kThreadRows;
  float total[kCount] = {}, block[kCount] = {};
  int taps = 0;       // in `block`
  int roundings = 0;  // the most that any product in `total` would have met by plain additions

  // Makes room in `block` for `count` more taps.
  __device__ void reserve(int count) {
    if (taps + count > kBlockTaps) {
      roundings = min(max(roundings, taps), kBlockTaps) + 1;
      taps = 0;
      if (roundings <= kBlockTaps) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) total[i] += std::exchange(block[i], 0.0f);
      } else {
        // Kahan's summation: what rounding keeps out of a finite total stays in the block.
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          const float before = std::exchange(total[i], total[i] + block[i]);
          const float rest = block[i] - (total[i] - before);
          block[i] = isfinite(total[i]) ? rest : block[i];
        }
      }
    }
    taps += count;
  }

  __device__ float4 row(int y) const {
    const auto at = [&](int x) { return total[4 * y + x] + block[4 * y + x]; };
    return {at(0), at(1), at(2), at(3)};
  }
};

// Rows of floats in shared memory, each aligned to a quad.
struct Rows {
  const char* first;
  int pitch;  // in bytes

  __device__ Rows(const float* start, int floats_per_row)
      : first(reinterpret_cast<const char*>(start)), pitch(4 * floats_per_row) {}

  __device__ Rows from(int y, int x) const {
    Rows moved = *this;
    moved.first += y * pitch + 4 * x;
    return moved;
  }

  template <int kCount>
  __device__ void load_next(float (&values)[kCount]) {
#pragma unroll
    for (int x = 0; x < kCount; x += 4) {
      const float4 quad = reinterpret_cast<const float4*>(first)[x / 4];
      const float parts[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
      for (int i = 0; i < 4 && x + i < kCount; ++i) values[x + i] = parts[i];
    }
    first += pitch;
  }
};

// The weights stay in registers, and each row of inputs is loaded once for all that need it.
template <int kHeight, int kWidth>
__device__ __forceinline__ void add_patch(Sums& sums, Rows inputs, Rows weights) {
  float weight[kHeight][kWidth];
#pragma unroll
  for (int y = 0; y < kThreadRows + kHeight - 1; ++y) {
    if (y < kHeight) weights.load_next(weight[y]);
    float window[kWidth + 3];
    inputs.load_next(window);
#pragma unroll
    for (int tap_x = 0; tap_x < kWidth; ++tap_x) {
#pragma unroll
      for (int tap_y = 0; tap_y < kHeight; ++tap_y) {
        if (y < tap_y || y - tap_y >= kThreadRows) continue;
#pragma unroll
        for (int x = 0; x < 4; ++x) {
          float& sum = sums.block[4 * (y - tap_y) + x];
          sum = fmaf(window[x + tap_x], weight[tap_y][tap_x], sum);
        }
      }
    }
  }
}

// The most rows of a patch, for a kernel of this width. A patch is summed in one block.
TVR_HD constexpr int patch_height(int width) { return width <= kBlockTaps / 5 ? 5 : 4; }
static_assert(patch_height(kPatchWidth) * kPatchWidth <= kBlockTaps);

// Adds one plane of the staged kernel: `rows` rows of `columns` taps, then one of `rest`.
__device__ __forceinline__ void add_plane(Sums& sums, Rows inputs, Rows weights, int rows,
                                          int columns, int rest) {
  const int tallest = patch_height(columns);
#pragma unroll 1
  for (int y = 0, height; y < rows + (rest > 0); y += height) {
    height = clamp(rows - y, 1, tallest);
    const int end = y < rows ? columns : rest;
#pragma unroll 1
    for (int x = 0; x < end; x += kPatchWidth) {
      const int width = min(end - x, kPatchWidth);
      sums.reserve(height * width);
      with_constant<kPatchWidth + 1, 1>(width, [&](auto w) {
        constexpr int kWidth = decltype(w)::value;
        with_constant<patch_height(kWidth) + 1, 1>(height, [&](auto h) {
          add_patch<decltype(h)::value, kWidth>(sums, inputs.from(y, x), weights.from(y, x));
        });
      });
    }
  }
}

__device__ __forceinline__ void add_pass(Sums& sums, const float* inputs, const float* weights,
                                         Zyx taps, const CorrelatePlan& plan) {
  const bool folded = plan.fold > 0;
  const int rows = folded ? taps.x >> (__ffs(plan.fold) - 1) : taps.y;
  const int columns = folded ? plan.fold : taps.x, rest = folded ? taps.x - rows * plan.fold : 0;
  const int input_pitch = folded ? plan.fold : 4 * plan.inputs.x.value;
  const int weight_pitch = folded ? plan.fold : plan.weights.x.value;
#pragma unroll 1
  for (int z = 0; z < taps.z; ++z) {
    add_plane(sums, {inputs + 4 * z * plan.inputs.plane(), input_pitch},
              {weights + z * plan.weights.plane(), weight_pitch}, rows, columns, rest);
  }
}

// ---- Registers to global memory ----

__shared__ __align__(16) float swap[kSwapFloats];

// The threads across a row swap results, so that neighbours write neighbouring values however the
// output is aligned. `start` is where that row of threads begins, and `wanted` counts the outputs
// from there to the edges.
template <class T>
__device__ void store(const Sums& sums, T* start, const View& view, Zyx wanted, int lane,
                      const CorrelatePlan& plan) {
  const int64_t row_stride = plan.fold > 0 ? plan.fold : view.y;
  const int rows = wanted.z <= 0 || wanted.y <= 0 ? 0 : (plan.fold > 0 ? kThreadRows : wanted.y);
  with_constant<6, 1>(plan.threads.x.shift, [&](auto log_lanes) {
    constexpr int kLanes = 1 << decltype(log_lanes)::value;
    // A fifth float each puts a warp's rows in different banks, where it keeps them aligned.
    float* const line = swap + (threadIdx.x - lane) * (kLanes >= 4 ? 5 : 4);
    T* to = start + lane;
#pragma unroll
    for (int y = 0; y < kThreadRows; ++y, to += row_stride) {
      reinterpret_cast<float4*>(line)[lane] = sums.row(y);
      __syncwarp();
      const int columns = y < rows ? wanted.x - lane - y * plan.fold : 0;
#pragma unroll
      for (int x = 0; x < 4 * kLanes; x += kLanes) {
        const T value = narrow<T>(line[lane + x]);
        if (x < columns) to[x] = value;
      }
      __syncwarp();
    }
  });
}

// ---- The kernel ----

// `left` counts the taps from a pass's first to the kernel's end. Returns false after the last.
__device__ bool next_pass(Zyx& left, Zyx taps, Zyx pass) {
  if ((left.x -= pass.x) > 0) return true;
  left.x = taps.x;
  if ((left.y -= pass.y) > 0) return true;
  left.y = taps.y;
  return (left.z -= pass.z) > 0;
}

__global__ void __launch_bounds__(kCorrelateThreads, kCorrelateResidents)
    correlate_tiles(const __grid_constant__ Correlation job,
                    const __grid_constant__ CorrelatePlan plan) {
  extern __shared__ float4 inputs[];
  float* const weights = &inputs[plan.inputs.count()].x;

  uint32_t image = blockIdx.x, thread = threadIdx.x;
  const Zyx tile = plan.tiles.take(image), place = plan.threads.take(thread);
  const Zyx origin{tile.z * plan.tile.z, tile.y * plan.tile.y, tile.x * plan.tile.x};
  // Where this thread's row of threads starts in the tile.
  const Zyx own = plan.fold > 0 ? Zyx{0, place.z, place.y * kThreadRows * plan.fold}
                                : Zyx{place.z, place.y * kThreadRows, 0};
  const float4* const own_inputs =
      inputs + own.z * plan.inputs.plane() + own.y * plan.inputs.x.value + own.x / 4 + place.x;

  Sums sums;
  Zyx left = job.taps;
  while (true) {
    const Zyx first = job.taps - left;
    const Zyx taps{min(left.z, plan.pass.z), min(left.y, plan.pass.y), min(left.x, plan.pass.x)};
    visit_correlated(job.dtype, [&](auto element) {
      using T = decltype(element);
      stage_inputs(address<T>(job.in, image, origin + first), job.in,
                   job.out_size - origin - Zyx{1, 1, 1} + left, plan.inputs, inputs);
      stage_weights<T>(job.kernel, first, taps, plan.weights, weights);
      if (plan.fold == 0) prefetch_later_tile<T>(job, plan);
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
      if constexpr (sizeof(T) < 4) {
        widen_in_place<T>(inputs, plan.inputs.count());
        __syncthreads();
      }
    });

    add_pass(sums, &own_inputs->x, weights, taps, plan);
    if (!next_pass(left, job.taps, plan.pass)) break;
    __syncthreads();
  }

  visit_correlated(job.dtype, [&](auto element) {
    using T = decltype(element);
    const int64_t offset = own.z * job.out.c + own.y * job.out.y + own.x;
    store(sums, address<T>(job.out, image, origin) + offset, job.out, job.out_size - origin - own,
          place.x, plan);
  });
}

}  // namespace

void launch_correlation(const Correlation& job, const CorrelatePlan& plan, uint32_t blocks,
                        void* stream) {
  const auto on = static_cast<cudaStream_t>(stream);
  correlate_tiles<<<blocks, kCorrelateThreads, plan.shared_bytes, on>>>(job, plan);
  check_launch("correlate");
}

}  // namespace tvr::cuda
