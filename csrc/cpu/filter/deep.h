// Either pass for pixels with many adjoining channels, which fill vectors without a transpose.
// passes.h describes Simd.
#pragma once

#include "cpu/filter/kernels.h"

namespace tvr::cpu {

template <class Simd, class From, class To>
class Deep {
  using Real = typename Simd::Real;
  using Vec = typename Simd::Vec;
  static constexpr int kLanes = Simd::kLanes;

 public:
  static void run(const Run& source, const Taps<Real>& taps, int64_t outputs, Real zero,
                  const Run& target) {
    (taps.is_plain() ? sum_rows<true> : sum_rows<false>)(source, taps, outputs, zero, target);
  }

 private:
  template <bool kPlain>
  static void sum_rows(const Run& source, const Taps<Real>& taps, int64_t outputs, Real zero,
                       const Run& target) {
    const int64_t length = source.length, stride = source.row_stride;
    for (int64_t o = 0; o < outputs; ++o) {
      const Window window = taps.windows[o];
      const Terms terms{taps.weights + o * taps.taps, window.count, stride,
                        window.count > 0 ? zero : 0, taps.top_up};
      const From* in = static_cast<From*>(source.data) + window.first * stride;
      To* out = static_cast<To*>(target.data) + o * target.row_stride;
      int64_t i = 0;
      for (; i + kChunkVectors * kLanes <= length; i += kChunkVectors * kLanes) {
        sum<kChunkVectors, kPlain>(in + i, terms, out + i);
      }
      for (; i < length; i += kLanes) {
        const int64_t at = std::min(i, length - kLanes);  // the last vector overlaps the one before
        sum<1, kPlain>(in + at, terms, out + at);
      }
    }
  }

  struct Terms {
    const Real* weights;
    int64_t count, stride;
    Real zero, top_up;
  };

  template <int kVectors, bool kPlain>
  [[gnu::always_inline]] static void sum(const From* in, const Terms& terms, To* out) {
    Vec sums[kVectors];
    for (Vec& sum : sums) sum = Simd::splat(terms.zero);
    for (int64_t k = 0; k < terms.count; ++k, in += terms.stride) {
      if (!kPlain && terms.weights[k] == 0) continue;
      const Vec weight = Simd::splat(terms.weights[k]);
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = Simd::multiply_add(weight, Simd::load(in + v * kLanes), sums[v]);
      }
    }
    if (!kPlain && terms.top_up != 0) {
      for (Vec& sum : sums) sum = Simd::multiply_add(Simd::splat(terms.top_up), sum, sum);
    }
#pragma GCC unroll 4  // or the loop becomes a memcpy, which forces the sums out of registers
    for (int v = 0; v < kVectors; ++v) Simd::store(sums[v], out + v * kLanes);
  }
};

}  // namespace tvr::cpu
