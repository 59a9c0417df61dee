// Just enough of CUDA to run the kernels on a CPU, where no GPU is at hand.
//
// Blocks run one after another. Each thread of a block is a coroutine that runs until it meets a
// barrier or a shuffle. This checks indexing, arithmetic and the waits for background copies; it says
// nothing of other races, or of speed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <utility>

#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static
#define __forceinline__ inline

using std::abs, std::fma, std::max, std::min;

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_) {}
};
struct alignas(8) uint2 {
  uint32_t x, y;
};
struct alignas(16) int4 {
  int32_t x, y, z, w;
};
struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

extern dim3 threadIdx, blockIdx, gridDim;

using cudaStream_t = void*;
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

void grant_shared_bytes(size_t bytes);  // to the next grid
void run_grid(const cudaLaunchConfig_t& config, size_t argument_bytes,
              const std::function<void()>& thread);
char* dynamic_shared();
void __syncthreads();
bool __syncthreads_or(bool predicate);
double value_of_lane(double mine, int lane);

// A background copy is as slow as it may be: until it is waited for, its destination holds NaNs.
namespace emulator {
void hold_back(int4* copied);
void commit();
void deliver(int pending_groups);

// The instructions of common/barriers.cuh. A barrier is named by its address in shared memory.
void sync_threads(int number, int count);
void open_barrier(uint32_t address, int arrivals);
void arrive(uint32_t address);
void wait(uint32_t address, uint32_t parity);
void expect_copies(uint32_t address);

// mma.m16n8k16 on bytes.
void multiply(const uint32_t* a, bool signed_a, uint32_t b, bool signed_b, int32_t* c);
}  // namespace emulator

template <class... Parameters, class... Arguments>
void cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                        const Arguments&... args) {
  size_t bytes = 0;
  ((bytes += -bytes % alignof(Parameters) + sizeof(Parameters)), ...);
  run_grid(*config, bytes, [&] { kernel(args...); });
}

inline void cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t) {
  std::fill_n(static_cast<char*>(memory), bytes, value);
}

constexpr int cudaFuncAttributeMaxDynamicSharedMemorySize = 0;
template <class Kernel>
void cudaFuncSetAttribute(Kernel, int, int bytes) {
  grant_shared_bytes(bytes);
}

template <class T>
T __shfl_sync(unsigned, T value, int lane, int width = 32) {
  return static_cast<T>(value_of_lane(value, threadIdx.x % 32 / width * width + lane % width));
}

template <class T>
T __shfl_xor_sync(unsigned, T value, int mask) {
  return static_cast<T>(value_of_lane(value, threadIdx.x % 32 ^ mask));
}

template <class T>
T __shfl_up_sync(unsigned, T value, unsigned hop) {
  const unsigned lane = threadIdx.x % 32;
  return static_cast<T>(value_of_lane(value, lane >= hop ? lane - hop : lane));
}

template <class T>
T atomicAdd(T* address, T value) {
  return std::exchange(*address, *address + value);
}

template <class T>
T atomicMin(T* address, T value) {
  return std::exchange(*address, min(*address, value));
}

inline int atomicCAS(int* address, int expected, int value) {
  return std::exchange(*address, *address == expected ? value : *address);
}

template <class T>
T __ldg(const T* address) {
  if (reinterpret_cast<uintptr_t>(address) % sizeof(T) != 0) std::abort();
  return *address;
}

inline size_t __cvta_generic_to_shared(const void* pointer) {
  return static_cast<const char*>(pointer) - dynamic_shared();
}
inline void* __cvta_shared_to_generic(size_t address) { return dynamic_shared() + address; }

inline void __syncwarp() { value_of_lane(0, 0); }

inline uint32_t __ballot_sync(unsigned, bool predicate) {
  uint32_t votes = uint32_t{predicate} << threadIdx.x % 32;
  for (int hop = 1; hop < 32; hop *= 2) votes |= __shfl_xor_sync(~0u, votes, hop);
  return votes;
}

inline bool __any_sync(unsigned mask, bool predicate) { return __ballot_sync(mask, predicate) != 0; }

inline int __popc(uint32_t value) { return __builtin_popcount(value); }

inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> shift % 32);
}

inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t shift) {
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) << shift % 32 >> 32);
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> (selector >> 4 * i & 7) * 8 & 0xff) << 8 * i;
  return result;
}
