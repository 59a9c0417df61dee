// What the resize kernels share: finding their task, launching, and storing a result.
#pragma once

#include <cuda_runtime.h>

#include "cuda/launch.h"
#include "cuda/runtime.h"

namespace tvr::cuda {

// Kernels are templates on one of these two. find() is called once, by every thread of the block,
// and turns `block` into the index among the task's own blocks.

struct OneTask {
  static constexpr bool kMayConvert = false;
  Task task;

  __device__ const Task& find(uint32_t&) const { return task; }
  __device__ const Task& at(uint32_t) const { return task; }
};

struct ManyTasks {
  static constexpr bool kMayConvert = true;
  const Task* tasks;
  const uint32_t* first_blocks;
  int32_t count;

  __device__ const Task& find(uint32_t& block) const {
    // A search in which the whole block probes at once: one step for up to kThreads tasks.
    uint32_t low = 0;
    for (uint32_t range = count; range > 1;) {
      range = ceil_div(range, kThreads);
      const uint32_t probe = low + threadIdx.x * range;
      const bool started = probe < static_cast<uint32_t>(count) && first_blocks[probe] <= block;
      low += (__syncthreads_count(started) - 1) * range;
    }
    __shared__ Task task;
    static_assert(sizeof(Task) <= kThreads * sizeof(uint32_t));
    if (threadIdx.x < sizeof(Task) / sizeof(uint32_t)) {
      reinterpret_cast<uint32_t*>(&task)[threadIdx.x] =
          reinterpret_cast<const uint32_t*>(tasks + low)[threadIdx.x];
    }
    block -= first_blocks[low];
    __syncthreads();
    return task;
  }
  __device__ const Task& at(uint32_t index) const { return tasks[index]; }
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

template <class... Parameters, class... Arguments>
void start(const char* name, void (*kernel)(Parameters...), dim3 blocks, int shared_bytes,
           void* stream, const Arguments&... arguments) {
  // A kernel gets 48 KB, static memory included, unless it asks. Always asking for the same amount
  // keeps threads from lowering it under each other.
  if (shared_bytes > 47 * 1024) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMaxSharedBytes);
  }
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = dim3(kThreads);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = static_cast<cudaStream_t>(stream);
  cudaLaunchKernelEx(&config, kernel, arguments...);
  check_launch(name);
}

#ifdef __CUDACC__
__device__ __forceinline__ char* dynamic_shared() {
  extern __shared__ int4 memory[];
  return reinterpret_cast<char*>(memory);
}
#endif

// base + index * stride, as the one instruction that it can be. Left to itself the compiler takes
// such sums apart (mad.wide too), and rebuilds each from 64-bit pieces.
template <class Byte>
__device__ __forceinline__ Byte* step(Byte* base, uint32_t index, uint32_t stride) {
#ifdef __CUDA_ARCH__
  asm("{.reg .b32 low, high; mov.b64 {low, high}, %0;"
      " mad.lo.cc.u32 low, %1, %2, low; madc.hi.u32 high, %1, %2, high;"
      " mov.b64 %0, {low, high};}"
      : "+l"(base)
      : "r"(index), "r"(stride));
  return base;
#else
  return base + uint64_t{index} * stride;
#endif
}

// Hides from the compiler that `value` is the same each time. What follows from it is then worked
// out where it is used, instead of ahead of a loop and kept in registers that are not there to spare.
__device__ __forceinline__ uint32_t fresh(uint32_t value) {
  asm volatile("" : "+r"(value));
  return value;
}

// For an address read from memory, which the compiler would otherwise treat as of unknown kind.
template <class T>
__device__ __forceinline__ void store_global(char* address, T value) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  *reinterpret_cast<T*>(address) = value;
}

template <class T>
inline constexpr bool kHasNaN = !std::is_integral_v<T>;

// narrow(), in one instruction.
template <class T>
__device__ __forceinline__ T round_to(float value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_integral_v<T>) {
    int32_t result;
    if constexpr (std::is_same_v<T, uint8_t>) {
      asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(result) : "f"(value));
    } else if constexpr (std::is_same_v<T, uint16_t>) {
      asm("cvt.rni.sat.u16.f32 %0, %1;" : "=r"(result) : "f"(value));
    } else {
      asm("cvt.rni.sat.s16.f32 %0, %1;" : "=r"(result) : "f"(value));
    }
    return static_cast<T>(result);
  } else
#endif
    return narrow<T>(value);
}

// Calls write(finish), where finish(sum) is the element to store for a float32 sum in `channel`.
// This is Store::operator() for a tuned source and a float store, with the choices made once.
template <class T, bool kMayConvert, class Write>
__device__ __forceinline__ void with_finisher(const Store& store, int32_t channel, Write write) {
  if (!kMayConvert || !store.converts()) return write([](float sum) { return round_to<T>(sum); });
  if constexpr (kMayConvert) {
    const float scale = static_cast<float>(store.scale);
    const float mean = store.mean ? static_cast<float>(store.mean[channel]) : 0;
    const float deviation = store.mean ? static_cast<float>(store.std[channel]) : 1;
    const float reciprocal = 1 / deviation;
    const auto normalised = [=](float sum) {
      const float centred = unfused_product(widen<float>(round_to<T>(sum)), scale) - mean;
      if constexpr (kHasNaN<T>) return centred / deviation;
      // For finite values, one correction makes this the correctly rounded quotient.
      const float guess = unfused_product(centred, reciprocal);
      return fmaf(fmaf(-guess, deviation, centred), reciprocal, guess);
    };
    if (store.to == TVR_FLOAT16) return write([=](float sum) { return to_half(normalised(sum)); });
    if (store.to == TVR_FLOAT32) return write(normalised);
    write([=](float sum) { return to_bfloat16(normalised(sum)); });
  }
}

}  // namespace tvr::cuda
