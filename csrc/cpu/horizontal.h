// The horizontal pass. passes.h describes Simd.
#pragma once

#include "cpu/kernels.h"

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

  template <int kChannels>
  static void sum_blocks(const Vec* in, Order from, const Taps<Real>& taps, int64_t pixels,
                         Vec* out, Order to) {
    constexpr decltype(&sum_pixels<kChannels, kAnyTaps>) by_taps[] = {
        sum_pixels<kChannels, kAnyTaps>, sum_pixels<kChannels, 1>, sum_pixels<kChannels, 2>,
        sum_pixels<kChannels, 3>, sum_pixels<kChannels, 4>};
    const auto sum = by_taps[taps.taps < std::ssize(by_taps) ? taps.taps : kAnyTaps];
    for (int64_t k = 0; k < taps.taps; k += kBlockTaps) sum(in, from, taps, k, pixels, out, to);
  }

  // Moves a pointer out of the optimiser's sight. It would otherwise keep an offset for each sum
  // and tap, and run out of registers.
  template <class Pointer>
  [[gnu::always_inline]] static void advance(Pointer& pointer, int64_t step) {
    pointer += step;
    asm("" : "+r"(pointer));
  }

  // The block of taps that starts at `begin`. Blocks after the first add to what is there.
  template <int kChannels, int kTaps>
  static void sum_pixels(const Vec* in, Order from, Taps<Real> taps, int64_t begin, int64_t pixels,
                         Vec* out, Order to) {
    // The processor overlaps short sums by itself. Long ones must be interleaved to hide latency.
    constexpr int kPixels = kTaps == kAnyTaps ? kPixelsAtOnce : 1;
    const int64_t count =
        kTaps == kAnyTaps ? std::min<int64_t>(taps.taps - begin, kBlockTaps) : kTaps;
    // A picked value keeps the sign of its zero. In a sum that sign must not depend on what the
    // taps of weight zero happen to read.
    const Vec zero = Simd::splat(kTaps == 1 ? -0.0 : 0.0);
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
            sums[p][c] = Simd::multiply_add(weight, windows[p][c * from.channel], sums[p][c]);
          }
          advance(windows[p], from.pixel);
        }
      } while (++k < count);
      for (int p = 0; p < kPixels; ++p) {
        if (kTaps == kAnyTaps && begin > 0) [[unlikely]] {
          for (int c = 0; c < kChannels; ++c) sums[p][c] += out[c * to.channel];
        }
        for (int c = 0; c < kChannels; ++c) out[c * to.channel] = sums[p][c];
        advance(out, to.pixel);
      }
    }
  }
};

}  // namespace tvr::cpu
