// Pillow's arithmetic on the colours of a pixel.
//
// It is written once, for `Lanes` of any number of pixels: one in a GPU's thread, and a vector of
// them on a CPU. Lanes have the types Int, Float and Double, `to<T>` to convert among them,
// `floor`, and `times` for a product that is never fused. They read an array with `gather`, a Table
// with `look_up`, and neighbours in a row with `read_run`.
#pragma once

#include "augment/plan.h"

namespace tvr::augment {

template <class Lanes>
struct Colours {
  using Int = typename Lanes::Int;
  using Float = typename Lanes::Float;
  using Double = typename Lanes::Double;

  template <class V>
  TVR_HD static V least(V a, V b) {
    return a < b ? a : b;
  }
  template <class V>
  TVR_HD static V most(V a, V b) {
    return a > b ? a : b;
  }

  TVR_HD static Int clamped(Int value, int32_t low, int32_t high) {
    return least(most(value, Int{} + low), Int{} + high);
  }

  template <class V>
  TVR_HD static Int whole(V value) {
    return Lanes::template to<Int>(value);
  }
  template <class V>
  TVR_HD static Float single(V value) {
    return Lanes::template to<Float>(value);
  }
  template <class V>
  TVR_HD static Double precise(V value) {
    return Lanes::template to<Double>(value);
  }

  // Pillow truncates; it does not round.
  template <class Real>
  TVR_HD static Int to_byte(Real value) {
    return clamped(whole(value), 0, 255);
  }

  TVR_HD static Int channel(Int pixel, int c) { return pixel >> 8 * c & 255; }

  // The pixel whose channel c is level(c).
  template <class Level>
  TVR_HD static Int joined(Level level) {
    return level(0) | level(1) << 8 | level(2) << 16;
  }

  TVR_HD static Int luma(Int pixel) {
    return (channel(pixel, 0) * 19595 + channel(pixel, 1) * 38470 + channel(pixel, 2) * 7471 +
            32768) >>
           16;
  }

  // What every enhancer does to a level: an amount of 0 gives `base`, and 1 keeps it.
  TVR_HD static Int blend(Int base, Int level, float amount) {
    return to_byte(single(base) + Lanes::times(Float{} + amount, single(level - base)));
  }

  TVR_HD static Int enhance(Int base, Int pixel, float amount) {
    return joined([&](int c) { return blend(base, channel(pixel, c), amount); });
  }

  // `pitch` is 0 if the channels share a table, and else 1.
  TVR_HD static Int look_up(Int pixel, const Table* tables, int pitch) {
    return joined([&](int c) { return Lanes::look_up(tables[c * pitch], channel(pixel, c)); });
  }

  // at(dy, dx) gives a pixel's neighbours. Pillow smooths with float32 thirteenths, which never
  // come near a tie, so integers agree.
  template <class At>
  TVR_HD static Int sharpen(At at, float amount) {
    constexpr Pixel kRedAndBlue = 0xff00ff;  // their sums have 16 bits each
    const Int pixel = at(0, 0);
    Int ends = (pixel & kRedAndBlue) * 4, greens = channel(pixel, 1) * 4;
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        ends += at(dy, dx) & kRedAndBlue;
        greens += channel(at(dy, dx), 1);
      }
    }
    const Int sums[] = {ends & 0xffff, greens, ends >> 16};
    return joined([&](int c) { return blend((sums[c] + 6) / 13, channel(pixel, c), amount); });
  }

  // The result has hue, saturation and value as its channels.
  TVR_HD static Int to_hsv(Int pixel) {
    const Int red = channel(pixel, 0), green = channel(pixel, 1), blue = channel(pixel, 2);
    const Int top = most(most(red, green), blue), spread = top - least(least(red, green), blue);
    const Int none{}, one = none + 1;
    const auto ratio = [&](Int part, Int all) {
      return precise(single(part) / single(most(all, one)));
    };
    const auto by_top = [&](Int if_red, Int if_green, Int if_blue) {
      return red == top ? if_red : (green == top ? if_green : if_blue);
    };
    // Each trip through float32 is Pillow's, and decides some colours.
    const Double sixths = precise(by_top(none, none + 2, none + 4)) +
                          ratio(top - by_top(blue, red, green), spread) -
                          ratio(top - by_top(green, blue, red), spread);
    const Double turns = precise(single(sixths)) / 6 + 1;
    const Int hue = whole(precise(single(turns >= 1 ? turns - 1 : turns)) * 255);
    return hue | whole(ratio(spread, top) * 255) << 8 | top << 16;
  }

  // With `turn` added to the hue. Pillow's floating form rounds to these bytes for every input.
  TVR_HD static Int from_hsv(Int hsv, int32_t turn) {
    const Int hue = (hsv + turn) & 255, saturation = channel(hsv, 1), top = channel(hsv, 2);
    const Int sector = hue * 6 / 255, rest = hue * 6 - sector * 255;
    const auto below_top = [&](Int part) {
      return (top * (255 * 255 - saturation * part) + 255 * 255 / 2) / (255 * 255);
    };
    const Int low = below_top(Int{} + 255),
              middle = below_top((sector & 1) == 1 ? rest : 255 - rest);
    return joined([&](int c) {
      // Red is at the top in sectors 5 and 0, and each next channel two sectors later.
      const Int after = sector - 2 * c, own = after < 0 ? after + 6 : after;
      const Int distance = least(own, 5 - own);
      return distance <= 0 ? top : (distance == 1 ? middle : low);
    });
  }
};

}  // namespace tvr::augment
