// What the threads of a block do together.
#pragma once

#include "cuda/common/launch.cuh"
#include "cuda/jpeg/task.h"

namespace tvr::cuda::decoder {

// The file that this thread block works on, and its index among that file's.
struct Share {
  const Task& task;
  tvr_jpeg_verdict& verdict;
  uint32_t index;
};

__device__ __forceinline__ Share find_share(Files files, Shares shares) {
  uint32_t index = blockIdx.x;
  const uint32_t file = ManyTasks{nullptr, shares.firsts, files.count}.search(index);
  return {files.tasks[file], files.verdicts[file], index};
}

// Several threads may find fault with a file. The lowest verdict stands, whichever comes first.
__device__ __forceinline__ void condemn(tvr_jpeg_verdict& verdict, tvr_jpeg_verdict fault) {
  if (atomicCAS(&verdict, TVR_JPEG_OK, fault) != TVR_JPEG_OK) atomicMin(&verdict, fault);
}

struct Sums {
  uint32_t before, total;
};

// Of each thread's `value`, in a block of kThreads.
__device__ __forceinline__ Sums add_up(uint32_t value) {
  __shared__ uint32_t of_warps[kThreads / kWarp];
  const uint32_t lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  uint32_t sum = value;
#pragma unroll
  for (uint32_t hop = 1; hop < kWarp; hop *= 2) {
    const uint32_t lower = __shfl_up_sync(~0u, sum, hop);
    if (lane >= hop) sum += lower;
  }
  __syncthreads();  // an earlier call may still be reading
  if (lane == kWarp - 1) of_warps[warp] = sum;
  __syncthreads();
  Sums sums{sum - value, 0};
#pragma unroll
  for (uint32_t i = 0; i < kThreads / kWarp; ++i) {
    if (i < warp) sums.before += of_warps[i];
    sums.total += of_warps[i];
  }
  return sums;
}

// Copies whole chunks to shared memory. A barrier must follow.
template <class T>
__device__ __forceinline__ void load_shared(T* to, const T* from, int count, int threads) {
  for (int i = threadIdx.x; i < count * static_cast<int>(sizeof(T)) / kChunk; i += threads) {
    reinterpret_cast<uint4*>(to)[i] = __ldg(reinterpret_cast<const uint4*>(from) + i);
  }
}

}  // namespace tvr::cuda::decoder
