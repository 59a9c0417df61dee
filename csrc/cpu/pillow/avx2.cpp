#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <cstring>

#include "cpu/pillow/kernels.h"

#define TVR_AVX2 [[gnu::target("avx2")]]
#define TVR_AVX2_INLINE [[gnu::target("avx2"), gnu::always_inline]] inline

namespace tvr::cpu::pillow {
namespace {

TVR_AVX2_INLINE __m256i broadcast(const int16_t (&pair)[2]) {
  int32_t both;
  std::memcpy(&both, pair, sizeof both);
  return _mm256_set1_epi32(both);
}

// The weighted sum of the runs at `run(0)`, `run(1)` and so on. Each of the four bytes of a 32-bit
// word has accumulators of its own, so that the spare byte of RGB costs nothing; it comes out 0.
template <int kPixel, class Run>
TVR_AVX2_INLINE __m256i weighted_sum(Run run, std::span<const TapPair> window) {
  constexpr int kUsed = kPixel == 4 ? 3 : 4;
  const __m256i even_bytes = _mm256_set1_epi16(0xff);
  __m256i high[4] = {}, low[4] = {};
  for (int c = 0; c < kUsed; ++c) low[c] = _mm256_set1_epi32(kHalf);

  for (size_t p = 0; p < window.size(); ++p) {
    const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(run(2 * p)));
    const __m256i b = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(run(2 * p + 1)));
    const __m256i front = _mm256_blend_epi16(a, _mm256_slli_epi32(b, 16), 0xaa);  // a0 a1 b0 b1
    const __m256i back = _mm256_blend_epi16(_mm256_srli_epi32(a, 16), b, 0xaa);   // a2 a3 b2 b3
    const __m256i values[4] = {_mm256_and_si256(front, even_bytes), _mm256_srli_epi16(front, 8),
                               _mm256_and_si256(back, even_bytes), _mm256_srli_epi16(back, 8)};
    const __m256i high_weights = broadcast(window[p].high), low_weights = broadcast(window[p].low);
    for (int c = 0; c < kUsed; ++c) {
      high[c] = _mm256_add_epi32(high[c], _mm256_madd_epi16(values[c], high_weights));
      low[c] = _mm256_add_epi32(low[c], _mm256_madd_epi16(values[c], low_weights));
    }
  }

  __m256i sum[4];
  for (int c = 0; c < 4; ++c) {
    sum[c] = _mm256_add_epi32(_mm256_slli_epi32(high[c], kLowBits), low[c]);
    sum[c] = _mm256_srai_epi32(sum[c], kFractionBits);
  }
  // Packing clamps, and leaves r r r r g g g g b b b b x x x x in each lane.
  const __m256i planes =
      _mm256_packus_epi16(_mm256_packs_epi32(sum[0], sum[1]), _mm256_packs_epi32(sum[2], sum[3]));
  const __m128i to_words = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm256_shuffle_epi8(planes, _mm256_broadcastsi128_si256(to_words));
}

// Each 128-bit lane of the N vectors is an N x N matrix of pixels. Interleaving the first half of
// the rows with the second rotates the bits of a pixel's index by one, so log2(N) rounds transpose.
template <int N>
TVR_AVX2_INLINE void transpose_lanes(__m256i (&rows)[N]) {
#pragma GCC unroll 4
  for (int round = 1; round < N; round *= 2) {
    __m256i next[N];
    for (int i = 0; i < N / 2; ++i) {
      const __m256i a = rows[i], b = rows[i + N / 2];
      next[2 * i] = N == 4 ? _mm256_unpacklo_epi32(a, b) : _mm256_unpacklo_epi8(a, b);
      next[2 * i + 1] = N == 4 ? _mm256_unpackhi_epi32(a, b) : _mm256_unpackhi_epi8(a, b);
    }
#pragma GCC unroll 16
    for (int i = 0; i < N; ++i) rows[i] = next[i];
  }
}

// In all three loops over a row, the last step moves back to end with it.

template <int kPixel>
TVR_AVX2 void vertical(const uint8_t* const* rows, std::span<const TapPair> window, uint8_t* out,
                       int bytes) {
  for (int step = 0; step < bytes; step += kRunBytes) {
    const int x = std::min(step, bytes - kRunBytes);
    const __m256i sum = weighted_sum<kPixel>([&](size_t t) { return rows[t] + x; }, window);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + x), sum);
  }
}

// The strip's first N rows travel in the low lanes, and the other N in the high lanes.
template <int kPixel>
TVR_AVX2 void horizontal(const uint8_t* const* in, int in_width, const Weights& weights,
                         uint8_t* const* out, Column* columns) {
  constexpr int N = 16 / kPixel;
  for (int step = 0; step < in_width; step += N) {
    const int x = std::min(step, in_width - N);
    __m256i block[N];
    for (int i = 0; i < N; ++i) {
      block[i] = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(in[N + i] + x * kPixel),
                                     reinterpret_cast<const __m128i*>(in[i] + x * kPixel));
    }
    transpose_lanes(block);
#pragma GCC unroll 16
    for (int i = 0; i < N; ++i) {
      _mm256_store_si256(reinterpret_cast<__m256i*>(columns + x + i), block[i]);
    }
  }
  for (int step = 0, out_width = weights.size(); step < out_width; step += N) {
    const int x = std::min(step, out_width - N);
    __m256i block[N];
    for (int i = 0; i < N; ++i) {
      const Column* first = columns + weights.first(x + i);
      block[i] =
          weighted_sum<kPixel>([&](size_t t) { return first[t].bytes; }, weights.window(x + i));
    }
    transpose_lanes(block);
    for (int i = 0; i < N; ++i) {
      _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(out[N + i] + x * kPixel),
                           reinterpret_cast<__m128i*>(out[i] + x * kPixel), block[i]);
    }
  }
}

}  // namespace

Kernels avx2_kernels(int pixel_bytes) {
  if (pixel_bytes == 1) return {"pillow-avx2", vertical<1>, horizontal<1>};
  return {"pillow-avx2", vertical<4>, horizontal<4>};
}

}  // namespace tvr::cpu::pillow

#endif
