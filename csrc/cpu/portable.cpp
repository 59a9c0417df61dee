// The filter for any processor, on the compiler's own 16-byte vectors.
#include <array>
#include <cstring>
#include <limits>

#include "cpu/passes.h"

namespace tvr::cpu {
namespace {

template <class T, int kLanes>
using Vector [[gnu::vector_size(kLanes * sizeof(T))]] = T;

template <class Number>
struct Portable {
  using Real = Number;
  static constexpr int kLanes = 16 / sizeof(Real);
  using Vec = Vector<Real, kLanes>;

  static Vec splat(Real value) { return value - Vec{}; }

  static Vec multiply_add(Vec a, Vec b, Vec c) {
#ifdef __FP_FAST_FMAF
    for (int i = 0; i < kLanes; ++i) c[i] = std::fma(a[i], b[i], c[i]);
    return c;
#else
    return a * b + c;
#endif
  }

  template <class T>
  static Vec load(const T* elements) {
    Real values[kLanes];
    for (int i = 0; i < kLanes; ++i) values[i] = widen<Real>(elements[i]);
    return bit_cast<Vec>(std::to_array(values));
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

  static void transpose(Vec* block) {
    if constexpr (kLanes == 2) {
      const Vec a = block[0], b = block[1];
      block[0] = Vec{a[0], b[0]};
      block[1] = Vec{a[1], b[1]};
    } else {
      for (int round = 0; round < 2; ++round) {
        const Vec a = block[0], b = block[1], c = block[2], d = block[3];
        block[0] = Vec{a[0], c[0], a[1], c[1]};
        block[1] = Vec{a[2], c[2], a[3], c[3]};
        block[2] = Vec{b[0], d[0], b[1], d[1]};
        block[3] = Vec{b[2], d[2], b[3], d[3]};
      }
    }
  }

  template <class T>
  static void store(const Vec* columns, T* target, int64_t stride) {
    Vec rows[kLanes];
    for (int i = 0; i < kLanes; ++i) {
      rows[i] = kSmallInteger<T> ? rounded<T>(columns[i]) : columns[i];
    }
    transpose(rows);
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
Kernels<Real> portable_kernels(const Store& store) {
  const char* name = std::is_same_v<Real, float> ? "filter_portable" : "filter_float64";
  return Passes<Portable<Real>>::select(name, store);
}

template Kernels<float> portable_kernels(const Store&);
template Kernels<double> portable_kernels(const Store&);

}  // namespace tvr::cpu
