// Float32 sums, and the store step that ends them.
#pragma once

#include "cuda/common/instructions.cuh"

namespace tvr::cuda {

// Returns `sum`, and starts it afresh.
template <class Sum>
__device__ __forceinline__ Sum take(Sum& sum, Sum start = 0) {
  const Sum value = sum;
  sum = start;
  return value;
}

// Whether a sum of elements of type T takes in terms of this weight. Windows are padded with zeros,
// through which a NaN or an infinity must not pass.
template <class T, class Weight>
__device__ __forceinline__ bool takes(Weight weight) {
  return std::is_integral_v<T> || weight != 0;
}

// The same without a branch: zero in place of a value that is not taken.
template <class T>
__device__ __forceinline__ float term(float weight, float value) {
  return takes<T>(weight) ? value : 0;
}

// Taking such a term all the same can do no harm but to make a NaN. So where the tests of the
// weights would show, a kernel goes without them first, and sums again if it finds one.
template <int kCount>
__device__ __forceinline__ bool has_nan(const float (&sums)[kCount]) {
  bool any = false;
#pragma unroll
  for (const float sum : sums) any |= sum != sum;
  return any;
}

// What ends the sum along an axis: see top_up_for().
template <class T>
__device__ __forceinline__ float topped_up(float sum, float top_up) {
  return std::is_same_v<T, float> ? fmaf(top_up, sum, sum) : sum;
}

struct PlainSum {
  float sum = 0;

  __device__ __forceinline__ void add(float weight, float value) { sum = fmaf(weight, value, sum); }
  __device__ __forceinline__ float total() const { return sum; }
};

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

// An element of a lookup table, whatever its dtype.
template <class Bits>
struct Entry {
  Bits bits;
};

// Store::operator() for one channel of a tuned source, with a float32 sum and a float store or a
// lookup.
template <class T, bool kConverts>
struct Finisher {
  float scale, mean, deviation, reciprocal;  // with a lookup, `mean` has the bits of the channel

  Finisher() = default;
  __device__ Finisher(const Store& store, int32_t channel)
      : scale(static_cast<float>(store.scale)),
        mean(kConverts && store.mean
                 ? static_cast<float>(store.mean[channel])
                 : bit_cast<float>(kConverts && store.lookup_pitch ? channel : 0)),
        deviation(kConverts && store.mean ? static_cast<float>(store.std[channel]) : 1),
        reciprocal(1 / deviation) {}

  template <class Bits>
  __device__ __forceinline__ Bits finish(Entry<Bits>, const Store& store, float sum) const {
    return load_global<Bits>(entry(store, sizeof(Bits), sum));
  }

  // In a lookup of elements of this size.
  __device__ __forceinline__ const char* entry(const Store& store, int32_t size, float sum) const {
    const char* const row =
        advanced(static_cast<const char*>(store.lookup), bit_cast<int32_t>(mean), 256 * size);
    return advanced(row, round_to<uint8_t>(sum), size);
  }

  template <class Out>
  __device__ __forceinline__ Out finish(Out, const Store&, float sum) const {
    if constexpr (!kConverts) {
      return round_to<T>(sum);
    } else {
      return narrow<Out>(normalised(sum));
    }
  }

  __device__ __forceinline__ float normalised(float sum) const {
    const float centred = unfused_product(widen<float>(round_to<T>(sum)), scale) - mean;
    if constexpr (!std::is_integral_v<T>) return centred / deviation;
    // For finite values, one correction makes this the correctly rounded quotient.
    const float guess = unfused_product(centred, reciprocal);
    return fmaf(fmaf(-guess, deviation, centred), reciprocal, guess);
  }
};

// Calls f(Out{}) for a tuned floating dtype.
template <class F>
__device__ __forceinline__ void with_float_type(tvr_dtype dtype, F f) {
  if (dtype == TVR_FLOAT16) {
    f(Half{});
  } else if (dtype == TVR_FLOAT32) {
    f(float{});
  } else {
    f(BFloat16{});
  }
}

// Calls f(Out{}) for the type of the elements to store.
template <class T, bool kConverts, class F>
__device__ __forceinline__ void with_element_type(const Store& store, F f) {
  if constexpr (!kConverts) {
    f(T{});
  } else if (std::is_same_v<T, uint8_t> && store.lookup != nullptr) {
    if constexpr (std::is_same_v<T, uint8_t>) {
      visit_bits(store.to, [&]<class Bits>(Bits) { f(Entry<Bits>{}); });
    }
  } else {
    with_float_type(store.to, f);
  }
}

// For kernels that learn at run time whether they convert. Calls write(finish), where finish(sum)
// is the element to store in `channel`.
template <class T, bool kMayConvert, class Write>
__device__ __forceinline__ void with_finisher(const Store& store, int32_t channel, Write write) {
  if (!kMayConvert || !store.converts()) return write([](float sum) { return round_to<T>(sum); });
  const Finisher<T, kMayConvert> finisher(store, channel);
  with_element_type<T, kMayConvert>(
      store, [&](auto out) { write([&](float sum) { return finisher.finish(out, store, sum); }); });
}

}  // namespace tvr::cuda
