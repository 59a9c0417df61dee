// The horizontal pass. passes.h describes Simd.
#pragma once

#include "cpu/filter/kernels.h"

namespace tvr::cpu {

template <class Simd>
class Horizontal {
  using Real = typename Simd::Real;
  using Vec = typename Simd::Vec;

 public:
  // Channels go in threes where they can, so that a weight is loaded once for three sums.
  static void run(const Real* in, Order from, const Taps<Real>& taps, int64_t pixels,
                  int64_t channels, Real* out, Order to) {
    for (int64_t c = 0; c < channels;) {
      const int64_t left = channels - c, count = left == 4 ? 2 : std::min<int64_t>(left, 3);
      const auto sum = count == 3 ? sum_blocks<3> : (count == 2 ? sum_blocks<2> : sum_blocks<1>);
      sum(reinterpret_cast<const Vec*>(in) + c * from.channel, from, taps, pixels,
          reinterpret_cast<Vec*>(out) + c * to.channel, to);
      c += count;
    }
  }

 private:
  static constexpr int kAnyTaps = 0;
  static constexpr int kMostUnrolled = 8;

  template <int kChannels, size_t... kTaps>
  static constexpr auto unrolled(std::index_sequence<kTaps...>) {
    return std::array{&sum_pixels<kChannels, kTaps, false>...};
  }

  template <int kChannels>
  static void sum_blocks(const Vec* in, Order from, const Taps<Real>& taps, int64_t pixels,
                         Vec* out, Order to) {
    const int64_t travel = std::abs(taps.windows[pixels - 1].first - taps.windows[0].first);
    if (!taps.skips_zeros && taps.top_up == 0 && 2 * travel <= pixels) {
      if (taps.taps == 2) return enlarge<kChannels, 2>(in, from, taps, pixels, out, to);
      if (taps.taps == 4) return enlarge<kChannels, 4>(in, from, taps, pixels, out, to);
    }
    constexpr auto by_taps = unrolled<kChannels>(std::make_index_sequence<kMostUnrolled + 1>{});
    const auto sum = taps.skips_zeros ? sum_pixels<kChannels, kAnyTaps, true>
                                      : by_taps[taps.taps <= kMostUnrolled ? taps.taps : kAnyTaps];
    if (taps.taps <= kTapsPerSum) return sum(in, from, taps, 0, pixels, out, to);
    // A few pixels take all their blocks at once, while their inputs are in the cache.
    for (int64_t x = 0; x < pixels; x += kPixelsAtOnce) {
      Taps<Real> few = taps;
      few.windows += x;
      few.weights += x * taps.taps;
      for (int64_t k = taps.stretch.begin; k < taps.stretch.end; k += kTapsPerSum) {
        sum(in, from, few, k, kPixelsAtOnce, out + x * to.pixel, to);
      }
    }
  }

  // Moves a pointer out of the optimiser's sight. It would otherwise keep an offset for each sum
  // and tap, and run out of registers.
  template <class Pointer>
  [[gnu::always_inline]] static void advance(Pointer& pointer, int64_t step) {
    pointer += step;
    asm("" : "+r"(pointer));
  }

  // Where several outputs in a row have the same window, it stays in registers.
  template <int kChannels, int kTaps>
  static void enlarge(const Vec* in, Order from, Taps<Real> taps, int64_t pixels, Vec* out,
                      Order to) {
    for (int64_t x = 0; x < pixels;) {
      const int32_t first = taps.windows[x].first;
      const Vec* pixel = in + first * from.pixel;
      Vec window[kTaps][kChannels];
      for (int k = 0; k < kTaps; ++k, advance(pixel, from.pixel)) {
        for (int c = 0; c < kChannels; ++c) window[k][c] = pixel[c * from.channel];
      }
      do {
        Vec sums[kChannels]{};
        for (int k = 0; k < kTaps; ++k) {
          const Vec weight = Simd::splat(taps.weights[x * kTaps + k]);
          for (int c = 0; c < kChannels; ++c) {
            sums[c] = Simd::multiply_add(weight, window[k][c], sums[c]);
          }
        }
        for (int c = 0; c < kChannels; ++c) out[c * to.channel] = sums[c];
        out += to.pixel;
      } while (++x < pixels && taps.windows[x].first == first);
    }
  }

  // The block of taps that starts at `begin`. Blocks after the first add to what is there.
  template <int kChannels, int kTaps, bool kSkips>
  static void sum_pixels(const Vec* in, Order from, Taps<Real> taps, int64_t begin, int64_t pixels,
                         Vec* out, Order to) {
    // The processor overlaps short sums by itself. Long ones must be interleaved to hide latency.
    constexpr int kPixels = kTaps == kAnyTaps ? kPixelsAtOnce : 1;
    const int64_t count =
        kTaps == kAnyTaps ? std::min<int64_t>(taps.taps - begin, kTapsPerSum) : kTaps;
    // A picked value keeps the sign of its zero. In a sum that sign must not depend on what the
    // taps of weight zero happen to read.
    const Vec zero = Simd::splat(kTaps == 1 ? -0.0 : 0.0);
    const bool tops_up = taps.top_up != 0 && begin + count == taps.taps;
    in += begin * from.pixel;
    const Real* weights = taps.weights + begin;
    for (int64_t x = 0; x < pixels; x += kPixels, weights += kPixels * taps.taps) {
      const Vec* windows[kPixels];
      Vec sums[kPixels][kChannels];
      for (int p = 0; p < kPixels; ++p) {
        windows[p] = in;
        advance(windows[p], taps.windows[x + p].first * from.pixel);
        for (Vec& sum : sums[p]) sum = zero;
      }
      int64_t k = 0;
      do {
        for (int p = 0; p < kPixels; ++p) {
          const Vec weight = Simd::splat(weights[p * taps.taps + k]);
          for (int c = 0; c < kChannels; ++c) {
            Vec value = windows[p][c * from.channel];
            if constexpr (kSkips) value = weight != 0 ? value : Vec{};
            sums[p][c] = Simd::multiply_add(weight, value, sums[p][c]);
          }
          advance(windows[p], from.pixel);
        }
      } while (++k < count);
      for (int p = 0; p < kPixels; ++p) {
        if (kTaps == kAnyTaps && begin > taps.stretch.begin) [[unlikely]] {
          for (int c = 0; c < kChannels; ++c) sums[p][c] += out[c * to.channel];
        }
        if (tops_up) {
          for (Vec& sum : sums[p]) sum = Simd::multiply_add(Simd::splat(taps.top_up), sum, sum);
        }
        for (int c = 0; c < kChannels; ++c) out[c * to.channel] = sums[p][c];
        advance(out, to.pixel);
      }
    }
  }
};

}  // namespace tvr::cpu
