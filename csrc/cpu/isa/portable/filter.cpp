#include <bit>
#include <cstring>
#include <limits>

#include "cpu/filter/passes.h"
#include "cpu/isa/portable/portable.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

namespace tvr::cpu::portable {
namespace {

template <class T, int kLanes>
using Vector [[gnu::vector_size(kLanes * sizeof(T))]] = T;

template <class Number>
struct Portable {
  using Real = Number;
  static constexpr int kLanes = 16 / sizeof(Real);
  using Vec = Vector<Real, kLanes>;
  template <class T>
  static constexpr int kStoreColumns = kLanes;

  static Vec splat(Real value) { return value - Vec{}; }

  static Vec multiply_add(Vec a, Vec b, Vec c) {
#ifdef __aarch64__
    if constexpr (std::is_same_v<Real, float>) return vfmaq_f32(c, a, b);
#endif
    return a * b + c;
  }

  template <class T>
  static Vec load(const T* elements) {
#ifdef __aarch64__
    if constexpr (std::is_same_v<Real, float> && std::is_same_v<T, Half>) {
      return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&elements->bits)));
    }
#endif
    Real values[kLanes];
#pragma GCC unroll 1  // once unrolled, the loop is no longer vectorised
    for (int i = 0; i < kLanes; ++i) values[i] = widen<Real>(elements[i]);
    return std::bit_cast<Vec>(values);
  }

  template <class T>
  static void store(Vec values, T* elements) {
    for (int i = 0; i < kLanes; ++i) elements[i] = narrow<T>(values[i]);
  }

  template <class T>
  static Vec rounded(Vec values) {
    if constexpr (kSmallInteger<T>) {
      const Vec low = splat(std::numeric_limits<T>::min());
      const Vec high = splat(std::numeric_limits<T>::max());
      values = values > low ? values : low;
      values = values < high ? values : high;
      return (values + 0x1.8p23f) - 0x1.8p23f;  // the sum has no bits for a fraction
    } else {
      for (int i = 0; i < kLanes; ++i) values[i] = widen<Real>(narrow<T>(values[i]));
      return values;
    }
  }

  template <class At>
  static void transpose(At at, Vec* rows) {
    const auto of = [&](int i) {
      Vec vector;
      std::memcpy(&vector, static_cast<const void*>(at(i)), sizeof vector);
      return vector;
    };
    const Vec a = of(0), b = of(1);
    if constexpr (kLanes == 2) {
      rows[0] = Vec{a[0], b[0]};
      rows[1] = Vec{a[1], b[1]};
    } else {
      const auto low = [](Vec p, Vec q) { return Vec{p[0], q[0], p[1], q[1]}; };
      const auto high = [](Vec p, Vec q) { return Vec{p[2], q[2], p[3], q[3]}; };
      const Vec c = of(2), d = of(3);
      rows[0] = low(low(a, c), low(b, d));
      rows[1] = high(low(a, c), low(b, d));
      rows[2] = low(high(a, c), high(b, d));
      rows[3] = high(high(a, c), high(b, d));
    }
  }

  template <class T>
  static void store_columns(const Vec* columns, T* target, int64_t stride) {
    Vec rows[kLanes];
    transpose([=](int i) { return columns + i; }, rows);
    if constexpr (kSmallInteger<T>) {
      for (Vec& row : rows) row = rounded<T>(row);
    }
    Real values[kLanes * kLanes];
    std::memcpy(values, rows, sizeof rows);
    T elements[kLanes * kLanes];
    for (int i = 0; i < kLanes * kLanes; ++i) {
      if constexpr (kSmallInteger<T>) {
        elements[i] = static_cast<T>(values[i]);
      } else {
        elements[i] = narrow<T>(values[i]);
      }
    }
    for (int i = 0; i < kLanes; ++i) {
      std::memcpy(target + i * stride, elements + i * kLanes, kLanes * sizeof(T));
    }
  }

 private:
  // These come from sums of their own type, so they are never NaN and round without a branch.
  template <class T>
  static constexpr bool kSmallInteger = std::is_integral_v<T> && std::is_same_v<Real, float>;
};

}  // namespace

template <class Real>
FilterKernels<Real> filter_kernels(const Store& store) {
  const char* name = std::is_same_v<Real, float> ? "filter_portable" : "filter_float64_portable";
  return Passes<Portable<Real>>::select(name, store);
}

template FilterKernels<float> filter_kernels(const Store&);
template FilterKernels<double> filter_kernels(const Store&);

}  // namespace tvr::cpu::portable
