// The pass through a volume's planes, over elements of type T. passes.h describes Simd.
#pragma once

#include "cpu/filter/kernels.h"

namespace tvr::cpu {

template <class Simd, class T>
class Blend {
  using Real = typename Simd::Real;
  using Vec = typename Simd::Vec;
  static constexpr int kLanes = Simd::kLanes, kChunk = kChunkVectors * kLanes;

 public:
  static void run(const Run& source, const Taps<Real>& planes, Real* sums) {
    (planes.is_plain() ? sum_row<true> : sum_row<false>)(source, planes, sums);
  }

 private:
  template <bool kPlain>
  static void sum_row(const Run& source, const Taps<Real> planes, Real* sums) {
    int64_t i = 0;
    if (source.step == 1) {
      for (; i + kChunk <= source.length; i += kChunk) {
        sum<kChunkVectors, true, kPlain>(source, i, planes, sums);
      }
      for (; i + kLanes <= source.length; i += kLanes) {
        sum<1, true, kPlain>(source, i, planes, sums);
      }
    }
    for (; i < source.length; i += kLanes) sum<1, false, kPlain>(source, i, planes, sums);
  }

  [[gnu::always_inline]] static Vec load(const T* elements) {
    if constexpr (std::is_integral_v<T> && std::is_same_v<Real, float>) {
      Real numbers[kLanes];
      for (int k = 0; k < kLanes; ++k) numbers[k] = static_cast<Real>(elements[k]);
      return Simd::load(numbers);
    } else {
      return Simd::load(elements);
    }
  }

  // From element `first` on. Unless they are whole vectors, the elements are fetched one by one.
  template <int kVectors, bool kWhole, bool kPlain>
  [[gnu::always_inline]] static void sum(const Run& source, int64_t first, const Taps<Real>& planes,
                                         Real* out) {
    const std::span<const Real> weights(planes.weights, planes.taps);
    const T* in = static_cast<T*>(source.data) + first * source.step;
    Vec totals[kVectors] = {};
    for (size_t k = 0; k < weights.size();) {
      Vec sums[kVectors] = {};
      for (const size_t end = std::min(k + kTapsPerSum, weights.size()); k < end; ++k) {
        if (!kPlain && weights[k] == 0) continue;
        const T* row = in + k * source.row_stride;
        T copy[kLanes] = {};
        for (int i = 0; !kWhole && i < kLanes && first + i < source.length; ++i) {
          copy[i] = row[i * source.step];
        }
        const Vec weight = Simd::splat(weights[k]);
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = Simd::multiply_add(weight, load(kWhole ? row + v * kLanes : copy), sums[v]);
        }
      }
      for (int v = 0; v < kVectors; ++v) totals[v] += sums[v];
    }
    if (!kPlain && planes.top_up != 0) {
      for (Vec& total : totals)
        total = Simd::multiply_add(Simd::splat(planes.top_up), total, total);
    }
#pragma GCC unroll 4  // as in deep.h
    for (int v = 0; v < kVectors; ++v) Simd::store(totals[v], out + first + v * kLanes);
  }
};

}  // namespace tvr::cpu
