// The vertical pass over bytes, for tables of whole-number weights. It multiplies two rows with one
// instruction and converts only the sums, which are exact.
#pragma once

#include <immintrin.h>

#include "cpu/filter/kernels.h"

namespace tvr::cpu::avx2 {

template <class Avx2>
class VerticalBytes {
 public:
  static void run(const Run& source, int64_t loadable, const Taps<float>& rows, float* columns) {
    __m256* out = reinterpret_cast<__m256*>(columns);
    const int64_t whole = std::min(source.length, loadable / kChunk * kChunk);
    for (int lane = 0; lane < 8; ++lane) {
      const Window window = rows.windows[lane];
      int16_t weights[kMostWholeTaps + 1];
      for (int k = 0; k < window.count; ++k) {
        weights[k] = rows.weights[lane * rows.taps + k] / rows.units[lane] + 0.5f;
      }
      weights[window.count] = 0;
      const uint8_t* row = static_cast<uint8_t*>(source.data) + window.first * source.row_stride;
      // About the last row of the next window, half of whose rows will be new.
      const Window* step = rows.windows + std::min(lane, 6);
      const uint8_t* ahead =
          row + (step[1].first - step[0].first + window.count - 1) * source.row_stride;
      constexpr decltype(&sum_row<true, 0>) by_pairs[] = {
          sum_row<true, 0>, sum_row<true, 1>, sum_row<true, 2>, sum_row<true, 3>, sum_row<true, 4>};
      const int pairs = ceil_div(window.count, 2);
      by_pairs[pairs < std::ssize(by_pairs) ? pairs : 0](row, ahead, source, weights, window.count,
                                                         0, whole, out + place(0, lane));
      if (whole < source.length) {
        sum_row<false, 0>(row, ahead, source, weights, window.count, whole, source.length,
                          out + place(0, lane));
      }
    }
    const __m256 units = _mm256_loadu_ps(rows.units);
    for (__m256 *chunk = out, *end = out + source.length; chunk < end; chunk += kChunk) {
      for (int v = 0; v < kChunkVectors; ++v) {
        __m256 turned[8];
        Avx2::transpose(chunk + place(v, 0), chunk + place(v, 4), 2, turned);
        for (int i = 0; i < 8; ++i) chunk[place(v, i)] = turned[i] * units;
      }
    }
  }

 private:
  static constexpr int kChunk = 32;

  // The column that lane i of vector v holds. Until the transpose, row i of v is kept in its place.
  //
  //   vector 0:  0  2  4  6 | 16 18 20 22      vector 1: the odd columns after those
  //   vector 2:  8 10 12 14 | 24 26 28 30      vector 3: likewise
  static constexpr int place(int v, int i) { return v / 2 * 8 + v % 2 + i / 4 * 16 + i % 4 * 2; }

  template <bool kWhole>
  [[gnu::always_inline]] static __m256i load(const uint8_t* row, int64_t step, int64_t length) {
    if (kWhole) return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(row));
    alignas(32) uint8_t copy[kChunk] = {};
    for (int i = 0; i < kChunk && i < length; ++i) copy[i] = row[i * step];
    return _mm256_load_si256(reinterpret_cast<const __m256i*>(copy));
  }

  // Elements [begin, end) of one output row. kPairs is half the count, rounded up, or 0 for any.
  template <bool kWhole, int kPairs>
  static void sum_row(const uint8_t* first, const uint8_t* ahead, const Run source,
                      const int16_t* __restrict weights, int64_t count, int64_t begin, int64_t end,
                      __m256* out) {
    const int64_t padded = kPairs > 0 ? 2 * kPairs : count;
    for (int64_t i = begin; i < end; i += kChunk) {
      __m256i sums[kChunkVectors] = {};
      const uint8_t* row = first + (kWhole ? i : i * source.step);
      for (int64_t k = 0; k < padded; k += 2, row += 2 * source.row_stride) {
        // An odd row at the end is paired with itself, at weight zero.
        const uint8_t* next = k + 2 < padded || k + 1 < count ? row + source.row_stride : row;
        const __m256i a = load<kWhole>(row, source.step, end - i);
        const __m256i b = load<kWhole>(next, source.step, end - i);
        if (kWhole) __builtin_prefetch(ahead + i - k / 2 * source.row_stride, 0, 2);
        const __m256i both = _mm256_broadcastd_epi32(_mm_loadu_si32(weights + k));
        // Each 32-bit lane is a0 a1 b0 b1, which gives the 16-bit pairs a0 b0 and a1 b1.
        const __m256i mixed[2] = {_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)};
        for (int v = 0; v < kChunkVectors; ++v) {
          const __m256i pairs = v % 2 == 0 ? _mm256_and_si256(mixed[v / 2], _mm256_set1_epi16(0xff))
                                           : _mm256_srli_epi16(mixed[v / 2], 8);
          sums[v] = _mm256_add_epi32(sums[v], _mm256_madd_epi16(pairs, both));
        }
      }
      for (int v = 0; v < kChunkVectors; ++v) out[i + place(v, 0)] = _mm256_cvtepi32_ps(sums[v]);
    }
  }
};

}  // namespace tvr::cpu::avx2
