// Products of bytes and weights on the integer tensor cores.
//
// D (16 x 8) = A (16 x K) x B (K x 8) goes through K in steps of 16. Lane 4g + t of a warp holds
// these parts, with four bytes in a word of A or B:
//
//   a[step][h]     row g + 8h, four of the step's inputs
//   b[step]        column g, the same four
//   d[2h + i]      row g + 8h, column 2t + i
//
// In both passes a row of A and D is a column of the image: g + 8h stands for 2g + h, so that a
// lane has two neighbours. A weight is cut into limbs of a byte, of which the top one is signed.
#pragma once

#include "core/fixed_point.h"
#include "cuda/families/banded/task.h"
#include "cuda/fixed/bytes.cuh"

namespace tvr::cuda::banded {

// torchvision's weights are shifted up to as many bits as Pillow's, which changes no result.
__device__ __forceinline__ Rounding rounding() { return {kMostFractionBits}; }

// The weights of four inputs, as a word for each limb.
struct Limbs {
  uint32_t of[kLimbs];

  // These drop the first input's weight, and add a fourth: a whole one, or one of `others`.
  __device__ __forceinline__ void push(int32_t weight) {
#pragma unroll
    for (int limb = 0; limb < kLimbs; ++limb) of[limb] = shifted(of[limb], weight, limb);
  }
  __device__ __forceinline__ void push(const Limbs& others, uint32_t input) {
#pragma unroll
    for (int limb = 0; limb < kLimbs; ++limb) of[limb] = shifted(of[limb], others.of[limb], input);
  }

 private:
  static __device__ __forceinline__ uint32_t shifted(uint32_t word, uint32_t from, uint32_t byte) {
    return __byte_perm(word, from, 0x4321 + 0x1000 * byte);
  }
};

enum class Signed { kNeither, kA, kB };

// d += a x b, for one step or two.
__device__ __forceinline__ void multiply_add(int32_t (&d)[4], const uint32_t (*a)[2],
                                             const uint32_t* b, Signed which, bool two_steps) {
#ifdef __CUDACC__
#define TVR_MMA(types)                                                                   \
  if (two_steps) {                                                                       \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." types                                   \
        ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"           \
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                 \
        : "r"(a[0][0]), "r"(a[0][1]), "r"(a[1][0]), "r"(a[1][1]), "r"(b[0]), "r"(b[1])); \
  } else {                                                                               \
    asm("mma.sync.aligned.m16n8k16.row.col.s32." types                                   \
        ".s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"                       \
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                 \
        : "r"(a[0][0]), "r"(a[0][1]), "r"(b[0]));                                        \
  }
  switch (which) {
    case Signed::kNeither: TVR_MMA("u8.u8") break;
    case Signed::kA: TVR_MMA("s8.u8") break;
    case Signed::kB: TVR_MMA("u8.s8") break;
  }
#undef TVR_MMA
#else
  for (int step = 0; step <= two_steps; ++step) {
    emulator::multiply(a[step], which == Signed::kA, b[step], which == Signed::kB, d);
  }
#endif
}

// D for each plane.
template <int kPlanes>
struct Sums {
  int32_t of[kPlanes][4];

  static __device__ __forceinline__ Sums all(int32_t value) {
    Sums sums;
#pragma unroll
    for (int i = 0; i < 4 * kPlanes; ++i) sums.of[i / 4][i % 4] = value;
    return sums;
  }

  // `start` plus products of kSteps steps, by Horner's rule over the limbs. The planes take turns,
  // so that no instruction waits for the one before. issue(d, plane, limb, step, two_steps) adds
  // one. `start` is a multiple of the top limb's unit, or else Sums.
  template <int kSteps, class Start, class Issue>
  static __device__ __forceinline__ Sums of_products(const Start& start, Issue issue) {
    constexpr bool kAddsSums = std::is_same_v<Start, Sums>;
    Sums sums = all(0);
    if constexpr (!kAddsSums) sums = all(start >> 8 * (kLimbs - 1));
#pragma unroll
    for (int limb = kLimbs - 1; limb >= 0; --limb) {
#pragma unroll
      for (int i = 0; i < 4 * kPlanes && limb < kLimbs - 1; ++i) {
        uint32_t sum = sums.of[i / 4][i % 4];  // it may wrap around, but the total fits
        sum <<= 8;
        if constexpr (kAddsSums) sum += limb == 0 ? start.of[i / 4][i % 4] : 0;
        sums.of[i / 4][i % 4] = static_cast<int32_t>(sum);
      }
#pragma unroll
      for (int step = 0; step < kSteps; step += 2) {
#pragma unroll
        for (int plane = 0; plane < kPlanes; ++plane) {
          issue(sums.of[plane], plane, limb, step, step + 1 < kSteps);
        }
      }
    }
    return sums;
  }
};

// A group's bytes as one step of A, for each plane: of[plane][h] has rows 4t to 4t + 3.
template <int kPlanes>
struct Columns {
  uint32_t of[kPlanes][2];
};

// Consecutive words, from `chunks_on` chunks beyond any byte of shared memory. It reads one more.
template <int kCount>
__device__ __forceinline__ void read_words(SharedAddress from, int32_t chunks_on,
                                           uint32_t (&words)[kCount]) {
  const uint32_t* aligned = shared_pointer<uint32_t>(from & ~3u) + chunks_on * 4;
#pragma unroll
  for (int i = 0; i < kCount; ++i) words[i] = __funnelshift_r(aligned[i], aligned[i + 1], from * 8);
}

}  // namespace tvr::cuda::banded
