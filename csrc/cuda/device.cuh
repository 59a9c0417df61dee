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

  // A search in which a whole warp probes at once.
  __device__ const Task& find(uint32_t& block) const {
    uint32_t low = 0;
    for (uint32_t range = count; range > 1;) {
      range = ceil_div(range, kWarp);
      const uint32_t probe = low + threadIdx.x % kWarp * range;
      const bool started = probe < static_cast<uint32_t>(count) && first_blocks[probe] <= block;
      low += (__popc(__ballot_sync(~0u, started)) - 1) * range;
    }
    block -= first_blocks[low];
    return tasks[low];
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
};

template <class... Parameters, class... Arguments>
void start(const char* name, void (*kernel)(Parameters...), Geometry geometry,
           const Arguments&... arguments) {
  // A kernel gets 48 KB, static memory included, unless it asks. Always asking for the same amount
  // keeps threads from lowering it under each other.
  if (geometry.shared_bytes > 47 * 1024) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMaxSharedBytes);
  }
  cudaLaunchConfig_t config{};
  config.gridDim = geometry.blocks;
  config.blockDim = dim3(geometry.threads);
  config.dynamicSmemBytes = geometry.shared_bytes;
  config.stream = static_cast<cudaStream_t>(geometry.stream);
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
__device__ __forceinline__ Byte* advanced(Byte* base, int32_t index, int32_t stride) {
#ifdef __CUDA_ARCH__
  asm("{.reg .b32 low, high; mov.b64 {low, high}, %0;"
      " mad.lo.cc.s32 low, %1, %2, low; madc.hi.s32 high, %1, %2, high;"
      " mov.b64 %0, {low, high};}"
      : "+l"(base)
      : "r"(index), "r"(stride));
  return base;
#else
  return base + int64_t{index} * stride;
#endif
}

// Hides from the compiler that `value` is the same each time. What follows from it is then worked
// out where it is used, instead of ahead of a loop and kept in registers that are not there to
// spare.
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
__device__ __forceinline__ T load_global(const T* address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  return *address;
}

// A place in shared memory as a plain number. Sums of these fold into the addressing of a load.
using SharedAddress = uint32_t;

__device__ __forceinline__ SharedAddress shared_address(const char* pointer) {
  return static_cast<SharedAddress>(__cvta_generic_to_shared(pointer));
}

template <class T>
__device__ __forceinline__ T* shared_pointer(SharedAddress address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// For a value that all threads of the warp share. It then lives in a uniform register, and so does
// what is worked out from it.
template <class T>
__device__ __forceinline__ T uniform(T value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, value);
#else
  return value;
#endif
}

// Copies 16 aligned bytes from global to shared memory, if `wanted`. From sm_80 on the copy runs in
// the background, until its group has been committed and waited for. Going through L1 pays for
// what many warps read, and costs for what is read once.
template <bool kThroughL1 = false>
__device__ __forceinline__ void copy_async(SharedAddress to, const char* from, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kThroughL1) {
    asm volatile(
        "{.reg .pred p; setp.ne.b32 p, %2, 0;"
        " @p cp.async.ca.shared.global [%0], [%1], 16;}"
        :
        : "r"(to), "l"(from), "r"(int{wanted}));
  } else {
    asm volatile(
        "{.reg .pred p; setp.ne.b32 p, %2, 0;"
        " @p cp.async.cg.shared.global.L2::128B [%0], [%1], 16;}"
        :
        : "r"(to), "l"(from), "r"(int{wanted}));
  }
#else
  if (wanted) *shared_pointer<int4>(to) = __ldg(reinterpret_cast<const int4*>(from));
#endif
#ifndef __CUDACC__
  if (wanted) emulator::hold_back(shared_pointer<int4>(to));
#endif
}

// Asks for aligned chunks to be brought into L2. Only a hint, and only from sm_90 on.
__device__ __forceinline__ void prefetch([[maybe_unused]] const char* from,
                                         [[maybe_unused]] uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
#endif
}

__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#elif !defined(__CUDACC__)
  emulator::commit();
#endif
}

// Waits until at most kPending of this thread's committed groups are still running.
template <int kPending>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#elif !defined(__CUDACC__)
  emulator::deliver(kPending);
#endif
}

__device__ __forceinline__ int32_t warp_max(int32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, value);
#else
  for (int hop = 1; hop < kWarp; hop *= 2) value = max(value, __shfl_xor_sync(~0u, value, hop));
  return value;
#endif
}

// Returns `sum`, and starts it afresh.
__device__ __forceinline__ float take(float& sum) {
  float value = sum;
  sum = 0;
  return value;
}

// A sum that also keeps what its roundings lost. A term of zero leaves it as it is.
struct CompensatedSum {
  float sum = 0, lost = 0;

  __device__ __forceinline__ void add(float weight, float value) {
    const float before = sum;
    sum = fmaf(weight, value, before);
    lost += fmaf(weight, value, before - sum);
  }
  // Where the sum is infinite, what it lost is not a number.
  __device__ __forceinline__ float total() const { return lost == lost ? sum + lost : sum; }
};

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

template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T at[kCount];
};

// round_to() for up to a word of values, as one integer.
template <class T, int kCount>
__device__ __forceinline__ auto round_and_pack(const float* values) {
  using Word = std::conditional_t<sizeof(T) * kCount == 2, uint16_t, uint32_t>;
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, uint8_t>) {  // two to an instruction
    uint32_t word = 0;
#pragma unroll
    for (int i = kCount - 2; i >= 0; i -= 2) {
      asm("{.reg .s32 a, b; cvt.rni.s32.f32 a, %1; cvt.rni.s32.f32 b, %2;"
          " cvt.pack.sat.u8.s32.b32 %0, b, a, %0;}"
          : "+r"(word)
          : "f"(values[i]), "f"(values[i + 1]));
    }
    return static_cast<Word>(word);
  } else if constexpr (std::is_same_v<T, Half>) {
    return bit_cast<Word>(__floats2half2_rn(values[0], values[1]));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bit_cast<Word>(__floats2bfloat162_rn(values[0], values[1]));
  } else
#endif
  {
    Pack<T, kCount> pack;
#pragma unroll
    for (int i = 0; i < kCount; ++i) pack.at[i] = round_to<T>(values[i]);
    return bit_cast<Word>(pack);
  }
}

// Store::operator() for one channel of a tuned source, with a float32 sum and a float store.
template <class T, bool kConverts>
struct Finisher {
  float scale, mean, deviation, reciprocal;

  Finisher() = default;
  __device__ Finisher(const Store& store, int32_t channel)
      : scale(static_cast<float>(store.scale)),
        mean(kConverts && store.mean ? static_cast<float>(store.mean[channel]) : 0),
        deviation(kConverts && store.mean ? static_cast<float>(store.std[channel]) : 1),
        reciprocal(1 / deviation) {}

  template <class Out>
  __device__ __forceinline__ Out finish(float sum) const {
    if constexpr (!kConverts) {
      return round_to<T>(sum);
    } else {
      const float centred = unfused_product(widen<float>(round_to<T>(sum)), scale) - mean;
      if constexpr (kHasNaN<T>) return narrow<Out>(centred / deviation);
      // For finite values, one correction makes this the correctly rounded quotient.
      const float guess = unfused_product(centred, reciprocal);
      return narrow<Out>(fmaf(fmaf(-guess, deviation, centred), reciprocal, guess));
    }
  }
};

// Calls f(Out{}) for the type of the elements to store.
template <class T, bool kConverts, class F>
__device__ __forceinline__ void with_element_type(const Store& store, F f) {
  if constexpr (!kConverts) {
    f(T{});
  } else if (store.to == TVR_FLOAT16) {
    f(Half{});
  } else if (store.to == TVR_FLOAT32) {
    f(float{});
  } else {
    f(BFloat16{});
  }
}

// For kernels that learn at run time whether they convert. Calls write(finish), where finish(sum)
// is the element to store in `channel`.
template <class T, bool kMayConvert, class Write>
__device__ __forceinline__ void with_finisher(const Store& store, int32_t channel, Write write) {
  if (!kMayConvert || !store.converts()) return write([](float sum) { return round_to<T>(sum); });
  const Finisher<T, kMayConvert> finisher(store, channel);
  with_element_type<T, kMayConvert>(store, [&]<class Out>(Out) {
    write([&](float sum) { return finisher.template finish<Out>(sum); });
  });
}

}  // namespace tvr::cuda
