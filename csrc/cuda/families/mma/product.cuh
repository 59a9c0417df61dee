// The tensor-core instruction, and the way from its sums to bytes.
//
// Thread 4 * g + t of a warp holds these parts of A (16 x 32) x B (32 x 8) = C:
//
//   a[0], a[2]   row g, two words of k       b[0], b[1]   column g, the same two words of k
//   a[1], a[3]   row g + 8                   c[0], c[1]   row g, columns 2t and 2t + 1
//                                            c[2], c[3]   row g + 8
//
// Which inputs a word of k stands for is free, as long as A and B agree.
#pragma once

#include "cuda/fixed/bytes.cuh"

namespace tvr::cuda {

struct alignas(16) OperandA {
  uint32_t words[4];
};
struct alignas(8) OperandB {
  uint32_t words[2];
};
struct Sums {
  int32_t at[4];
};

// c + a x b. At most one of the two is signed.
template <bool kSignedA, bool kSignedB>
__device__ __forceinline__ Sums multiply([[maybe_unused]] OperandA a, [[maybe_unused]] OperandB b,
                                         Sums c) {
#if __CUDA_ARCH__ >= 800
#define TVR_MMA(types)                                                                       \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." types                                         \
      ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                 \
      : "+r"(c.at[0]), "+r"(c.at[1]), "+r"(c.at[2]), "+r"(c.at[3])                           \
      : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b.words[0]), \
        "r"(b.words[1]))
  if constexpr (kSignedA) {
    TVR_MMA("s8.u8");
  } else if constexpr (kSignedB) {
    TVR_MMA("u8.s8");
  } else {
    TVR_MMA("u8.u8");
  }
#undef TVR_MMA
#elif !defined(__CUDACC__)
  emulator::multiply(a.words, kSignedA, b.words, kSignedB, c.at);
#endif
  return c;
}

// Sums of products with weights of kLimbs limbs, which are operand A or B.
template <int kLimbs>
struct LimbSums {
  Sums of[kLimbs];  // an array of these with a constructor crashes nvcc 13.0

  __device__ __forceinline__ void start(Rounding rounding) {
    const int32_t half = rounding.half();
    *this = {{{{half, half, half, half}}}};
  }

  __device__ __forceinline__ void add(const OperandA (&weights)[kLimbs], OperandB bytes) {
#pragma unroll
    for (int l = 0; l < kLimbs - 1; ++l) of[l] = multiply<false, false>(weights[l], bytes, of[l]);
    of[kLimbs - 1] = multiply<true, false>(weights[kLimbs - 1], bytes, of[kLimbs - 1]);
  }

  __device__ __forceinline__ void add(OperandA bytes, const uint32_t (*weights)[2]) {
    const auto limb = [&](int l) { return OperandB{{weights[l][0], weights[l][1]}}; };
#pragma unroll
    for (int l = 0; l < kLimbs - 1; ++l) of[l] = multiply<false, false>(bytes, limb(l), of[l]);
    of[kLimbs - 1] = multiply<false, true>(bytes, limb(kLimbs - 1), of[kLimbs - 1]);
  }

  __device__ __forceinline__ Sums total() const {
    Sums sums;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      uint32_t sum = 0;  // the parts may wrap around, but their total fits
#pragma unroll
      for (int l = kLimbs - 1; l >= 0; --l) sum = sum * 256 + of[l].at[i];
      sums.at[i] = static_cast<int32_t>(sum);
    }
    return sums;
  }
};

// The word at any byte address of shared memory, plus a multiple of 4.
__device__ __forceinline__ uint32_t unaligned_word(SharedAddress address, int32_t offset) {
  const uint32_t* words = shared_pointer<uint32_t>((address & ~3u) + offset);
  return __funnelshift_r(words[0], words[1], address * 8);
}

}  // namespace tvr::cuda
