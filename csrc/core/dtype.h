// Element types, and the one rounding that ends a filter.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/portability.h"
#include "tvresize.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace tvr {

struct Half {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
// Any byte is a valid value, which is not so for bool.
struct Bool {
  uint8_t byte;
};

inline constexpr int kDtypeCount = TVR_BOOL + 1;

TVR_HD constexpr bool is_tuned(tvr_dtype dtype) { return dtype <= TVR_FLOAT32; }
TVR_HD constexpr bool is_floating(tvr_dtype dtype) {
  return dtype >= TVR_FLOAT16 && dtype <= TVR_FLOAT64;
}

// Calls f(T{}) for the element type of a tuned `dtype`.
TVR_CALLS_EITHER_SIDE
template <class F>
TVR_HD constexpr decltype(auto) visit_tuned(tvr_dtype dtype, F&& f) {
  switch (dtype) {
    case TVR_UINT8: return f(uint8_t{});
    case TVR_UINT16: return f(uint16_t{});
    case TVR_INT16: return f(int16_t{});
    case TVR_FLOAT16: return f(Half{});
    case TVR_BFLOAT16: return f(BFloat16{});
    default: return f(float{});
  }
}

// The same for any `dtype`.
TVR_CALLS_EITHER_SIDE
template <class F>
TVR_HD constexpr decltype(auto) visit(tvr_dtype dtype, F&& f) {
  switch (dtype) {
    case TVR_FLOAT64: return f(double{});
    case TVR_INT8: return f(int8_t{});
    case TVR_INT32: return f(int32_t{});
    case TVR_INT64: return f(int64_t{});
    case TVR_BOOL: return f(Bool{});
    default: return visit_tuned(dtype, f);
  }
}

TVR_HD constexpr int element_size(tvr_dtype dtype) {
  return visit(dtype, [](auto element) { return static_cast<int>(sizeof(element)); });
}

// Calls f(Bits{}) for the unsigned integer that is as wide as an element.
TVR_CALLS_EITHER_SIDE
template <class F>
TVR_HD void visit_bits(tvr_dtype dtype, F&& f) {
  switch (element_size(dtype)) {
    case 1: return f(uint8_t{});
    case 2: return f(uint16_t{});
    case 4: return f(uint32_t{});
    default: return f(uint64_t{});
  }
}

inline const char* dtype_name(tvr_dtype dtype) {
  constexpr const char* names[kDtypeCount] = {"uint8",    "uint16",  "int16",   "float16",
                                              "bfloat16", "float32", "float64", "int8",
                                              "int32",    "int64",   "bool"};
  return names[dtype];
}

template <class To, class From>
TVR_HD To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// ---- Element to number: exact for the tuned types as float, and up to 2^53 as double ----

template <class Real, class T>
TVR_HD Real widen(T value) {
  return static_cast<Real>(value);
}

template <class Real>
TVR_HD Real widen(Bool value) {
  return value.byte != 0;
}

template <class Real>
TVR_HD Real widen(BFloat16 value) {
  return bit_cast<float>(uint32_t{value.bits} << 16);
}

template <class Real>
TVR_HD Real widen(Half value) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(value.bits));
#else
  const uint32_t sign = (value.bits & 0x8000u) << 16, magnitude = value.bits & 0x7fffu;
  const uint32_t subnormal = bit_cast<uint32_t>(static_cast<float>(magnitude & 0x3ff) * 0x1p-24f);
  const uint32_t rebiased = (magnitude << 13) + ((magnitude >= 0x7c00 ? 224u : 112u) << 23);
  return bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : rebiased));
#endif
}

// ---- Number to element: to nearest, ties to even; integers saturate, and NaN becomes 0 ----

TVR_HD Half to_half(float value) {
#ifdef __CUDA_ARCH__
  return {__half_as_ushort(__float2half_rn(value))};
#else
  const uint32_t bits = bit_cast<uint32_t>(value), magnitude = bits & 0x7fffffff;
  // Adding 0.5 leaves a float whose last place is worth that of a subnormal half.
  const uint32_t subnormal = bit_cast<uint32_t>(std::fabs(value) + 0.5f) - 0x3f000000;
  const uint32_t normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t too_large = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  const uint32_t half =
      magnitude < (113u << 23) ? subnormal : (magnitude < (143u << 23) ? normal : too_large);
  return {static_cast<uint16_t>((bits >> 16 & 0x8000) | half)};
#endif
}

TVR_HD BFloat16 to_bfloat16(float value) {
#ifdef __CUDA_ARCH__
  return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
#else
  const uint32_t bits = bit_cast<uint32_t>(value);
  return {
      static_cast<uint16_t>(value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

template <class T, class Real>
TVR_HD T narrow(Real value) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<T, Bool>) {
    return {value != 0};
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else {
    constexpr T low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
    if (value >= static_cast<Real>(high)) return high;
    if (value > static_cast<Real>(low)) return static_cast<T>(std::rint(value));
    return value != value ? T{0} : low;
  }
}

// ---- For the general route, which learns the type at run time ----

TVR_HD double load_element(tvr_dtype dtype, const void* data, int64_t index) {
  return visit(dtype, [=](auto element) {
    return widen<double>(static_cast<const decltype(element)*>(data)[index]);
  });
}

TVR_HD void store_element(tvr_dtype dtype, void* data, int64_t index, double value) {
  visit(dtype, [=](auto element) {
    static_cast<decltype(element)*>(data)[index] = narrow<decltype(element)>(value);
  });
}

}  // namespace tvr
