// Barriers for blocks whose warps have different roles, and copies that such a barrier waits for.
// They need sm_80, and have a form for the emulator.
#pragma once

#include "cuda/common/instructions.cuh"

namespace tvr::cuda {

#if __CUDA_ARCH__ >= 900
inline constexpr bool kHasBulkCopies = true;
#else
inline constexpr bool kHasBulkCopies = false;
#endif

// __syncthreads() for the first `warps` of a block. Those that may be under way at the same time
// need different numbers.
template <int kNumber = 1>
__device__ __forceinline__ void sync_warps(int32_t warps) {
#ifdef __CUDACC__
  asm volatile("bar.sync %0, %1;" ::"n"(kNumber), "r"(warps * kWarp) : "memory");
#else
  emulator::sync_threads(kNumber, warps * kWarp);
#endif
}

// Comes between ordinary writes to shared memory and bulk copies that use the same bytes.
__device__ __forceinline__ void fence_before_bulk_copies() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// An mbarrier in shared memory. A phase ends when all have arrived and its copies have landed. Then
// the next begins.
struct Barrier {
  using State = uint64_t;
  SharedAddress address;

  __device__ __forceinline__ void open(int32_t warps) const {
    const int32_t arrivals = warps * kWarp;
#ifdef __CUDACC__
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
    fence_before_bulk_copies();
#else
    emulator::open_barrier(address, arrivals);
#endif
  }

  // By every thread of a warp. One could arrive for all, but racecheck would not follow that.
  __device__ __forceinline__ void arrive() const {
#ifdef __CUDACC__
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address) : "memory");
#else
    emulator::arrive(address);
#endif
  }

  // Until the latest phase whose number has this parity has ended. The first is number 0.
  __device__ __forceinline__ void wait(uint32_t parity) const {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{.reg .pred ended; again: mbarrier.try_wait.parity.shared.b64 ended, [%0], %1;"
        " @!ended bra again;}" ::"r"(address),
        "r"(parity)
        : "memory");
#elif defined(__CUDACC__)
    asm volatile(
        "{.reg .pred ended; again: mbarrier.test_wait.parity.shared.b64 ended, [%0], %1;"
        " @!ended nanosleep.u32 20; @!ended bra again;}" ::"r"(address),
        "r"(parity)
        : "memory");
#else
    emulator::wait(address, parity);
#endif
  }

  // Makes this phase wait for the thread's copy_async() calls so far.
  __device__ __forceinline__ void expect_copies() const {
#ifdef __CUDACC__
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(address) : "memory");
#else
    emulator::expect_copies(address);
#endif
  }

  // Each thread of a warp starts a copy of whole aligned chunks, or of none, and this phase waits
  // for them. Only if kHasBulkCopies.
  __device__ __forceinline__ void copy_in_bulk([[maybe_unused]] SharedAddress to,
                                               [[maybe_unused]] const char* from,
                                               [[maybe_unused]] uint32_t bytes) const {
#if __CUDA_ARCH__ >= 900
    const uint32_t all = __reduce_add_sync(~0u, bytes);
    if (threadIdx.x % kWarp == 0) {
      asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(address), "r"(all) : "memory");
    }
    if (bytes == 0) return;
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(to), "l"(from), "r"(bytes), "r"(address)
        : "memory");
#endif
  }
};

}  // namespace tvr::cuda
