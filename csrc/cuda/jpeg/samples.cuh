// Between whole numbers and the bytes of an image.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace tvr::cuda::decoder {

__device__ __forceinline__ int32_t clamp_to_byte(int32_t value) {
#if __CUDA_ARCH__ >= 900
  return __vimin_s32_relu(value, 255);
#else
  return min(max(value, 0), 255);
#endif
}

// Multiplying spares the unit that shifts, which is the busier one.
__device__ __forceinline__ uint32_t word_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  return a + b * 0x100 + c * 0x10000 + d * 0x1000000;
}

__device__ __forceinline__ int32_t byte_of(uint32_t word, int index) {
  return word >> 8 * index & 255;
}

}  // namespace tvr::cuda::decoder
