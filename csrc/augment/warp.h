// Pillow's affine warp, for the Lanes of colours.h.
#pragma once

#include "augment/colours.h"

// Before a short loop over an array that is to stay in registers.
#ifdef __CUDA_ARCH__
#define TVR_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define TVR_UNROLLED
#else
#define TVR_UNROLLED _Pragma("GCC unroll 4")
#endif

namespace tvr::augment {

template <class Lanes>
struct Warper {
  using C = Colours<Lanes>;
  using Int = typename Lanes::Int;
  using Double = typename Lanes::Double;

  Warp warp;
  Buffer source;
  const int16_t* indices;  // the plan's

  // The outputs in columns `x` of row `y`.
  TVR_HD Int operator()(Int x, int32_t y) const {
    if (warp.method == Warp::kIndexed) {
      const int16_t* own = indices + warp.indices;
      return pick(Lanes::gather(own, x), Int{} + own[source.width + y]);
    }
    if (warp.method == Warp::kFixedPoint) {
      const int32_t* m = warp.fixed;
      return pick((x * m[0] + (y * m[1] + m[2])) >> 16, (x * m[3] + (y * m[4] + m[5])) >> 16);
    }
    const Double across = C::precise(x) + 0.5;
    const auto mapped = [&](const double* m) {
      return Lanes::times(Double{} + m[0], across) + unfused_product(m[1], y + 0.5) + m[2];
    };
    const Double u = mapped(warp.matrix), v = mapped(warp.matrix + 3);
    const Int pixel = warp.x_taps == 4 || warp.y_taps == 4 ? filter<4>(u, v) : filter<2>(u, v);
    return or_fill(pixel, C::whole(floor(u)), C::whole(floor(v)));
  }

 private:
  TVR_HD static Double floor(Double value) {
    const Double truncated = C::precise(C::whole(value));
    return truncated > value ? truncated - 1 : truncated;
  }

  TVR_HD static Int within(Int index, int32_t extent) {
    return C::least(C::most(index, Int{}), Int{} + (extent - 1));
  }

  // The fill is never mixed in: taps beyond an edge repeat it.
  TVR_HD Int at(Int x, Int y) const {
    return Lanes::gather(source.pixels,
                         within(y, source.height) * source.pitch + within(x, source.width));
  }

  TVR_HD Int or_fill(Int pixel, Int x, Int y) const {
    const Int outside = (within(x, source.width) ^ x) | (within(y, source.height) ^ y);
    return outside == 0 ? pixel : Int{} + warp.fill;
  }

  TVR_HD Int pick(Int x, Int y) const { return or_fill(at(x, y), x, y); }

  // The cubic is Keys' with a = -1, where Pillow's resize has -0.5.
  template <int kTaps, class V>
  TVR_HD static Double between(const V (&v)[kTaps], Double t) {
    const auto horner = [&](V constant, Double rest) {
      return C::precise(constant) + Lanes::times(t, rest);
    };
    if constexpr (kTaps == 1) {
      return C::precise(v[0]);
    } else if constexpr (kTaps == 2) {
      return horner(v[0], C::precise(v[1] - v[0]));
    } else {
      const V fall = v[0] - v[1], square = fall + fall + v[2] - v[3];
      const V cube = v[1] - v[0] - v[2] + v[3];
      return horner(v[1], horner(v[2] - v[0], horner(square, C::precise(cube))));
    }
  }

  template <int kTaps>
  TVR_HD Int filter(Double u, Double v) const {
    if (warp.y_taps == 1) return filter<kTaps, 1>(u, v);
    return warp.x_taps == 1 ? filter<1, kTaps>(u, v) : filter<kTaps, kTaps>(u, v);
  }

  // Along the rows first.
  template <int kAcross, int kDown>
  TVR_HD Int filter(Double u, Double v) const {
    const Double left = floor(u - 0.5), top = floor(v - 0.5);
    const Int x = C::whole(left) - kAcross / 4, y = C::whole(top) - kDown / 4;
    Double rows[3][kDown];
    TVR_UNROLLED
    for (int j = 0; j < kDown; ++j) {
      Int levels[3][kAcross];
      TVR_UNROLLED
      for (int i = 0; i < kAcross; ++i) {
        const Int pixel = at(x + i, y + j);
        for (int c = 0; c < 3; ++c) levels[c][i] = C::channel(pixel, c);
      }
      TVR_UNROLLED
      for (int c = 0; c < 3; ++c) rows[c][j] = between(levels[c], u - 0.5 - left);
    }
    return C::joined([&](int c) { return C::to_byte(between(rows[c], v - 0.5 - top)); });
  }
};

}  // namespace tvr::augment
