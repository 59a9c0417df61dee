// round_to_byte(), in two steps: a sum starts from half(), and ends in byte() or pack().
#pragma once

#include "cuda/common/instructions.cuh"

namespace tvr::cuda {

struct Rounding {
  int bits;

  __device__ __forceinline__ int32_t half() const { return 1 << (bits - 1); }

  __device__ __forceinline__ int32_t byte(int32_t sum) const {
#if __CUDA_ARCH__ >= 900
    return __vimin_s32_relu(sum >> bits, 255);
#else
    return min(max(sum >> bits, 0), 255);
#endif
  }

  // Shifts `word` up by two bytes, and puts these two below.
  __device__ __forceinline__ uint32_t pack(uint32_t word, int32_t high, int32_t low) const {
#ifdef __CUDA_ARCH__
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
        : "+r"(word)
        : "r"(high >> bits), "r"(low >> bits));
    return word;
#else
    return word << 16 | byte(high) << 8 | byte(low);
#endif
  }
};

}  // namespace tvr::cuda
