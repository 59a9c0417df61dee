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

  // Where outputs lie in the source: between which pixels, and how far.
  struct Place {
    Double across, down;
    Int left, top, outside;
  };

  // The outputs in columns `x` of row `y`, if the method is not kFiltered.
  TVR_HD Int nearest(Int x, int32_t y) const {
    if (warp.method == Warp::kIndexed) {
      const int16_t* own = indices + warp.indices;
      return pick(Lanes::gather(own, x), Int{} + own[source.width + y]);
    }
    const int32_t* m = warp.fixed;
    return pick((x * m[0] + (y * m[1] + m[2])) >> 16, (x * m[3] + (y * m[4] + m[5])) >> 16);
  }

  // If it is, they are filter(locate(x, y)).
  TVR_HD Place locate(Int x, int32_t y) const {
    const auto mapped = [&](const double* m) {
      return Lanes::times(Double{} + m[0], C::precise(x) + 0.5) + unfused_product(m[1], y + 0.5) +
             m[2];
    };
    const Double u = mapped(warp.matrix), v = mapped(warp.matrix + 3);
    const Double left = Lanes::floor(u - 0.5), top = Lanes::floor(v - 0.5);
    return {u - 0.5 - left, v - 0.5 - top, C::whole(left), C::whole(top),
            outside(C::whole(Lanes::floor(u)), C::whole(Lanes::floor(v)))};
  }

  // The fill is never mixed in: taps beyond an edge repeat it.
  TVR_HD Int filter(const Place& place) const {
    const bool is_cubic = warp.x_taps == 4 || warp.y_taps == 4;
    return or_fill(is_cubic ? filter<4>(place) : filter<2>(place), place.outside);
  }

 private:
  TVR_HD Int column(Int x) const { return C::clamped(x, 0, source.width - 1); }
  TVR_HD Int row(Int y) const { return C::clamped(y, 0, source.height - 1); }
  TVR_HD Int outside(Int x, Int y) const { return (column(x) ^ x) | (row(y) ^ y); }
  TVR_HD Int or_fill(Int pixel, Int outside) const {
    return outside == 0 ? pixel : Int{} + warp.fill;
  }

  TVR_HD Int pick(Int x, Int y) const {
    return or_fill(Lanes::gather(source.pixels, row(y) * source.pitch + column(x)), outside(x, y));
  }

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
  TVR_HD Int filter(const Place& place) const {
    if (warp.y_taps == 1) return filter<kTaps, 1>(place);
    return warp.x_taps == 1 ? filter<1, kTaps>(place) : filter<kTaps, kTaps>(place);
  }

  // Along the rows first.
  template <int kAcross, int kDown>
  TVR_HD Int filter(const Place& place) const {
    Double rows[3][kDown];
    TVR_UNROLLED
    for (int j = 0; j < kDown; ++j) {
      Int run[kAcross], levels[kAcross];
      Lanes::read_run(source, place.left - kAcross / 4, row(place.top + (j - kDown / 4)), run);
      TVR_UNROLLED
      for (int c = 0; c < 3; ++c) {
        for (int i = 0; i < kAcross; ++i) levels[i] = C::channel(run[i], c);
        rows[c][j] = between(levels, place.across);
      }
    }
    return C::joined([&](int c) { return C::to_byte(between(rows[c], place.down)); });
  }
};

}  // namespace tvr::augment
