// Launching a kernel, and how its blocks find their tasks.
#pragma once

#include <cuda_runtime.h>

#include "cuda/runtime/runtime.h"
#include "cuda/task.h"

namespace tvr::cuda {

// Kernels are templates on one of these two. One of find() and at() is called, once, by every
// thread of the block. find() turns `block` into the index among the task's own blocks.

struct OneTask {
  static constexpr bool kMayConvert = false;  // nor store patches
  Task task;

  __device__ const Task& find(uint32_t&) const { return task; }
  __device__ const Task& at(uint32_t) const { return task; }
};

struct ManyTasks {
  static constexpr bool kMayConvert = true;
  const Task* tasks;
  const uint32_t* first_blocks;
  int32_t count;

  // A search in which a whole warp probes at once.
  __device__ uint32_t search(uint32_t& block) const {
    uint32_t low = 0;
    for (uint32_t range = count; range > 1;) {
      range = ceil_div(range, kWarp);
      const uint32_t probe = low + threadIdx.x % kWarp * range;
      const bool started = probe < static_cast<uint32_t>(count) && first_blocks[probe] <= block;
      low += (__popc(__ballot_sync(~0u, started)) - 1) * range;
    }
    block -= first_blocks[low];
    return low;
  }

  __device__ const Task& find(uint32_t& block) const { return at(search(block)); }

  // A copy. In place, each field would be a wait of its own, and be read again after every store.
  __device__ const Task& at(uint32_t index) const {
    constexpr int kChunks = sizeof(Task) / kChunk;
    alignas(kCacheLine) __shared__ int4 copy[round_up(kChunks, kCacheLine / kChunk)];
    const auto* from = reinterpret_cast<const int4*>(tasks + index);
    if (threadIdx.x < kWarp) {  // no block has fewer threads
#pragma unroll
      for (int i = 0; i < kChunks; i += kWarp) {
        if (i + threadIdx.x < kChunks) copy[i + threadIdx.x] = __ldg(from + i + threadIdx.x);
      }
    }
    __syncthreads();
    return *reinterpret_cast<const Task*>(copy);
  }
};

// Either of the two, for a kernel that is too long to compile twice. It makes its own copies.
struct AnyTasks {
  OneTask one;
  ManyTasks many;

  explicit AnyTasks(const Work& work)
      : one{*work.host}, many{work.device, work.first_blocks, work.count} {}

  __device__ uint32_t search(uint32_t& block) const {
    return many.tasks == nullptr ? 0 : many.search(block);
  }
  __device__ const Task& at(uint32_t index) const {
    return many.tasks == nullptr ? one.task : many.tasks[index];
  }
};

// Calls f(OneTask) or f(ManyTasks).
template <class F>
void with_tasks(const Work& work, F f) {
  if (work.device == nullptr) {
    f(OneTask{*work.host});
  } else {
    f(ManyTasks{work.device, work.first_blocks, work.count});
  }
}

// For kernels with a thread per output. Those that take OneTask compile without patches.
template <class Tasks>
__device__ __forceinline__ Patches patches_of(const Store& store) {
  return Tasks::kMayConvert ? store.patches : Patches{};
}

// Calls write(index) for an output's element of `dst`, and for each of its repeats.
template <class Tasks, class Write>
__device__ __forceinline__ void with_repeats(const Job& job, const Store& store, int64_t index,
                                             Write write) {
  if constexpr (Tasks::kMayConvert) {
#pragma unroll 1
    for (int32_t k = job.repeats; k >= 0; --k) write(index + k * store.patches.repeat_stride);
  } else {
    write(index);
  }
}

// The threads that a multiprocessor is sure to hold.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int kResidentThreads = 2048;
#else
inline constexpr int kResidentThreads = 1024;
#endif

struct Geometry {
  dim3 blocks;
  int threads, shared_bytes;
  void* stream;
  int most_shared_bytes = kMaxSharedBytes;  // of any launch of this kernel
};

inline Geometry geometry_of(const Grid& grid, int threads, const Work& work) {
  return {static_cast<uint32_t>(grid.blocks), threads, grid.shared_bytes, work.stream};
}

template <class... Parameters, class... Arguments>
void start(const char* name, void (*kernel)(Parameters...), Geometry geometry,
           const Arguments&... arguments) {
  // A kernel gets 48 KB, static memory included, unless it asks. Always asking for the same amount
  // keeps threads from lowering it under each other.
  if (geometry.shared_bytes > 47 * 1024) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         geometry.most_shared_bytes);
  }
  cudaLaunchConfig_t config{};
  config.gridDim = geometry.blocks;
  config.blockDim = dim3(geometry.threads);
  config.dynamicSmemBytes = geometry.shared_bytes;
  config.stream = static_cast<cudaStream_t>(geometry.stream);
  cudaLaunchKernelEx(&config, kernel, arguments...);
  check_launch(name);
}

// Calls f(std::integral_constant<int, index>), for an index in [kFirst, kEnd). Read it by its
// `value`: converting the argument itself crashes nvcc 12.1.
template <int kEnd, int kFirst = 0, class F>
__device__ __forceinline__ void with_constant(int index, F f) {
  if constexpr (kEnd - kFirst == 1) {
    f(std::integral_constant<int, kFirst>{});
  } else if (constexpr int kMiddle = (kFirst + kEnd) / 2; index < kMiddle) {
    with_constant<kMiddle, kFirst>(index, f);
  } else {
    with_constant<kEnd, kMiddle>(index, f);
  }
}

}  // namespace tvr::cuda
