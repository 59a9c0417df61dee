// Single instructions, and hints to the compiler. Each has a form for sm_75 and for the emulator.
#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <tuple>

#include "core/dtype.h"
#include "cuda/task.h"

// __forceinline__ for a lambda. It goes after the parameters.
#define TVR_INLINED __attribute__((always_inline))

namespace tvr::cuda {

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

// Any 1 to 16 bytes that nothing writes meanwhile, in one load.
template <class T>
__device__ __forceinline__ T load_global(const char* address) {
  using Bits = std::tuple_element_t<std::bit_width(sizeof(T)) - 1,
                                    std::tuple<uint8_t, uint16_t, uint32_t, uint2, uint4>>;
  return bit_cast<T>(__ldg(reinterpret_cast<const Bits*>(address)));
}

template <class T>
__device__ __forceinline__ const T* as_global(const T* address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

// A place in shared memory as a plain number. Sums of these fold into the addressing of a load.
using SharedAddress = uint32_t;

__device__ __forceinline__ SharedAddress shared_address(const void* pointer) {
  return static_cast<SharedAddress>(__cvta_generic_to_shared(pointer));
}

template <class T>
__device__ __forceinline__ T* shared_pointer(SharedAddress address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// atomicAdd(), for which the compiler would work out each of several addresses on its own.
__device__ __forceinline__ void add_in_shared(SharedAddress address, int32_t value) {
#ifdef __CUDA_ARCH__
  asm volatile("red.shared.add.s32 [%0], %1;" ::"r"(address), "r"(value) : "memory");
#else
  *shared_pointer<uint32_t>(address) += value;
#endif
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

// The same for what lies in [begin, end) of a chunk. The rest of its place is left undefined.
// It goes by words: byte by byte, the warp that ends a tensor outlasts the others by 10
// microseconds. A cp.async with a shorter source would save 4 more, but memcheck takes it for a
// read of all 16 bytes. The loops are plain because each register here makes the callers spill.
__device__ __forceinline__ void copy_clipped(SharedAddress to, const char* from, const char* begin,
                                             const char* end) {
  if (from >= begin && from + kChunk <= end) return copy_async(to, from);
  if (from >= end || from + kChunk <= begin) return;
#if __CUDA_ARCH__ >= 800
#pragma unroll 1
  for (; from >= begin && from + 4 <= end; from += 4, to += 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from));
  }
#endif
#pragma unroll 1
  for (; from < end; ++from) {
    if (from >= begin) *shared_pointer<char>(to) = __ldg(from);
    if (++to % kChunk == 0) break;
  }
}

// Asks for a block's `bytes` of `source` to be brought into L2. The shares start at its first
// aligned chunk. Only a hint, and only from sm_90 on.
__device__ __forceinline__ void prefetch_share([[maybe_unused]] const void* source,
                                               [[maybe_unused]] uint32_t block,
                                               [[maybe_unused]] uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  if (bytes == 0 || threadIdx.x > 0) return;
  const uint64_t from =
      (reinterpret_cast<uint64_t>(source) + kChunk - 1) / kChunk * kChunk + uint64_t{block} * bytes;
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

// Byte j of word i changes places with byte i of word j.
__device__ __forceinline__ void transpose_bytes(uint32_t (&words)[4]) {
  uint32_t pairs[2][2];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    pairs[i / 2][i % 2] =
        __byte_perm(words[i % 2 * 2], words[i % 2 * 2 + 1], i < 2 ? 0x5140 : 0x7362);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    words[i] = __byte_perm(pairs[i / 2][0], pairs[i / 2][1], i % 2 == 0 ? 0x5410 : 0x7632);
  }
}

template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T at[kCount];
};

}  // namespace tvr::cuda
