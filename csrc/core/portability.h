// What lets one source serve the host and the device.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TVR_HD __host__ __device__ __forceinline__
#define TVR_OUTLINED \
  inline __host__ __device__ __attribute__((noinline))  // for what is rare and long
// Before a TVR_HD template that may be given a function for the host alone, or the device alone.
#define TVR_CALLS_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define TVR_HD inline
#define TVR_CALLS_EITHER_SIDE
#define TVR_OUTLINED inline
#endif

// Before a loop that runs only a few times. Code that a GPU runs once is only as fast as it is
// short.
#ifdef __CUDA_ARCH__
#define TVR_ROLLED _Pragma("unroll 1")
#else
#define TVR_ROLLED
#endif

namespace tvr {

// A product that is rounded before anything is added to it. nvcc would otherwise fuse the two, in
// some places and not in others; the host is compiled with -ffp-contract=off.
#ifdef __CUDA_ARCH__
TVR_HD float unfused_product(float a, float b) { return __fmul_rn(a, b); }
TVR_HD double unfused_product(double a, double b) { return __dmul_rn(a, b); }
#else
TVR_HD float unfused_product(float a, float b) { return a * b; }
TVR_HD double unfused_product(double a, double b) { return a * b; }
#endif

// For a >= 0 and b > 0. Cannot overflow.
template <class A, class B>
TVR_HD constexpr A ceil_div(A a, B b) {
  return a == 0 ? A{0} : static_cast<A>((a - 1) / b + 1);
}

template <class A, class B>
TVR_HD constexpr A round_up(A a, B multiple) {
  return static_cast<A>(ceil_div(a, multiple) * multiple);
}

// std::ceil, for a value in [0, 2^63). That is slow where the processor may lack SSE4.1.
constexpr int64_t ceiling(double value) {
  const auto whole = static_cast<int64_t>(value);
  return whole + (whole < value);
}

// By value, unlike std::clamp, so that device code may pass host constants.
template <class T>
TVR_HD constexpr T clamp(T value, T low, T high) {
  return value < low ? low : (value > high ? high : value);
}

// A whole number as the closest int32_t.
template <class Real>
TVR_HD int32_t saturated(Real value) {
#ifdef __CUDA_ARCH__
  return sizeof(Real) == 4 ? __float2int_rz(value) : __double2int_rz(value);
#else
  return static_cast<int32_t>(clamp<double>(value, INT32_MIN, INT32_MAX));
#endif
}

}  // namespace tvr
