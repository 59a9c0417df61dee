// The two arithmetics of the rows_first kernel. Each says what a sum starts from and what becomes
// of it, along a row and then down the rows.
#pragma once

#include "cuda/fixed/bytes.cuh"
#include "cuda/floating/finish.cuh"
#include "cuda/floating/tables.h"

namespace tvr::cuda {

template <class T>
struct FloatSums {
  using Sum = float;
  const TopUps top_ups;

  __device__ __forceinline__ explicit FloatSums(const Tables& tables) : top_ups(tables.top_ups) {}

  static __device__ __forceinline__ Sum add(Sum weight, Sum value, Sum sum) {
    return fmaf(weight, value, sum);
  }
  __device__ __forceinline__ Sum start_along() const { return 0; }
  __device__ __forceinline__ Sum end_along(Sum sum) const { return topped_up<T>(sum, top_ups.x); }
  __device__ __forceinline__ Sum start_down() const { return 0; }
  __device__ __forceinline__ Sum end_down(Sum sum) const { return topped_up<T>(sum, top_ups.y); }

  // Up to a word of narrow results, as one integer.
  template <int kCount>
  __device__ __forceinline__ auto pack(const Sum* sums) const {
    return round_and_pack<T, kCount>(sums);
  }
  __device__ __forceinline__ T finish(Sum sum) const { return round_to<T>(end_down(sum)); }
};

// For bytes that stay bytes.
struct FixedSums {
  using Sum = int32_t;
  const Rounding along, down;

  __device__ __forceinline__ explicit FixedSums(const Tables& tables)
      : along{uniform(__ldg(tables.bits))}, down{uniform(__ldg(tables.bits + 1))} {}

  static __device__ __forceinline__ Sum add(Sum weight, Sum value, Sum sum) {
    return weight * value + sum;
  }
  __device__ __forceinline__ Sum start_along() const { return along.half(); }
  __device__ __forceinline__ Sum end_along(Sum sum) const { return along.byte(sum); }
  __device__ __forceinline__ Sum start_down() const { return down.half(); }

  template <int kCount>
  __device__ __forceinline__ auto pack(const Sum* sums) const {
    uint32_t word = 0;
#pragma unroll
    for (int i = kCount - 2; i >= 0; i -= 2) word = down.pack(word, sums[i + 1], sums[i]);
    return static_cast<std::conditional_t<kCount == 2, uint16_t, uint32_t>>(word);
  }
  __device__ __forceinline__ uint8_t finish(Sum sum) const {
    return static_cast<uint8_t>(down.byte(sum));
  }
};

}  // namespace tvr::cuda
