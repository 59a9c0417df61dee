// From an integer sum to a byte, and from that to memory. Any conversion is a lookup by then.
#pragma once

#include "cuda/common/instructions.cuh"

namespace tvr::cuda {

// round_to_byte(), in two steps: a sum starts from half(), and ends in byte() or pack().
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

  // For a table that clamps. Left to itself, the compiler takes three instructions to index that.
  __device__ __forceinline__ int32_t unclamped(int32_t sum) const {
#ifdef __CUDA_ARCH__
    asm("shr.s32 %0, %0, %1;" : "+r"(sum) : "r"(bits));
    return sum;
#else
    return sum >> bits;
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

// Calls write(finish), where finish(byte) is the element to store: the byte itself if `lookup` is
// null, or else its entry in the row that starts `row` elements in. Adding 256 to the byte
// gives its entry in the next row.
template <class Write>
__device__ __forceinline__ void with_byte_finisher(const void* lookup, tvr_dtype dtype, int64_t row,
                                                   Write write) {
  if (lookup == nullptr) return write([](uint32_t byte) { return static_cast<uint8_t>(byte); });
  visit_bits(dtype, [&]<class Bits>(Bits) {
    const Bits* entries = static_cast<const Bits*>(lookup) + row;
    write([entries](uint32_t byte) { return entries[byte]; });
  });
}

}  // namespace tvr::cuda
