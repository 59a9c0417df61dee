// The vertical pass over bytes, for tables of whole-number weights. It multiplies two rows with one
// instruction and converts only the sums, which are exact. Beside what passes.h describes, Simd
// has:
//
//   Ints                           a vector of kLanes 32-bit integers
//   zip_low(a, b), zip_high(a, b)  the 16-bit words from one half of each 16 bytes, taking turns
//   add_products(sums, a, b)       to each lane, the two products of its 16-bit words
#pragma once

#include "cpu/filter/kernels.h"

namespace tvr::cpu {

template <class Simd>
class VerticalBytes {
  using Vec = typename Simd::Vec;
  using Ints = typename Simd::Ints;
  static constexpr int kLanes = Simd::kLanes, kChunk = kChunkVectors * kLanes;

 public:
  static bool run(const Run& source, int64_t loadable, const Taps<float>& rows, float* columns) {
    Vec* out = reinterpret_cast<Vec*>(columns);
    const int64_t whole = std::min(source.length, loadable / kChunk * kChunk);
    for (int lane = 0; lane < kLanes; ++lane) {
      const Window window = rows.windows[lane];
      const int16_t* weights = rows.multiples + lane * round_up(rows.taps, 2);
      const uint8_t* row = static_cast<uint8_t*>(source.data) + window.first * source.row_stride;
      constexpr decltype(&sum_row<true, 0>) by_pairs[] = {
          sum_row<true, 0>, sum_row<true, 1>, sum_row<true, 2>, sum_row<true, 3>, sum_row<true, 4>};
      const int pairs = ceil_div(window.count, 2);
      by_pairs[pairs < std::ssize(by_pairs) ? pairs : 0](row, source, weights, window.count, 0,
                                                         whole, out + place(0, lane));
      if (whole < source.length) {
        sum_row<false, 0>(row, source, weights, window.count, whole, source.length,
                          out + place(0, lane));
      }
    }
    const Vec units = Simd::load(rows.units);
    for (Vec *chunk = out, *end = out + source.length; chunk < end; chunk += kChunk) {
#pragma GCC unroll 4
      for (int v = 0; v < kChunkVectors; ++v) {
        Vec turned[kLanes];
        Simd::transpose([=](int i) { return chunk + place(v, i); }, turned);
        for (int i = 0; i < kLanes; ++i) chunk[place(v, i)] = turned[i] * units;
      }
    }
    return true;
  }

 private:
  // The column that lane i of vector v holds. Until the transpose, row i of v is kept in its place.
  //
  //   vector 0:  0  2  4  6 | 16 18 20 22 ...     vector 1: the odd columns after those
  //   vector 2:  8 10 12 14 | 24 26 28 30 ...     vector 3: likewise
  static constexpr int place(int v, int i) { return v / 2 * 8 + v % 2 + i / 4 * 16 + i % 4 * 2; }

  template <bool kWhole>
  [[gnu::always_inline]] static Ints load(const uint8_t* row, int64_t step, int64_t length) {
    uint8_t copy[kChunk] = {};
    for (int i = 0; !kWhole && i < kChunk && i < length; ++i) copy[i] = row[i * step];
    Ints bytes;
    std::memcpy(&bytes, kWhole ? row : copy, sizeof bytes);
    return bytes;
  }

  // Elements [begin, end) of one output row. kPairs is half the count, rounded up, or 0 for any.
  template <bool kWhole, int kPairs>
  static void sum_row(const uint8_t* first, const Run source, const int16_t* __restrict weights,
                      int64_t count, int64_t begin, int64_t end, Vec* out) {
    using Words [[gnu::vector_size(sizeof(Vec))]] = uint16_t;
    const int64_t padded = kPairs > 0 ? 2 * kPairs : count;
    for (int64_t i = begin; i < end; i += kChunk) {
      Ints sums[kChunkVectors] = {};
      const uint8_t* row = first + (kWhole ? i : i * source.step);
      for (int64_t k = 0; k < padded; k += 2, row += 2 * source.row_stride) {
        // An odd row at the end is paired with itself, at weight zero.
        const uint8_t* next = k + 2 < padded || k + 1 < count ? row + source.row_stride : row;
        const Ints a = load<kWhole>(row, source.step, end - i);
        const Ints b = load<kWhole>(next, source.step, end - i);
        if (kWhole) {
          __builtin_prefetch(row + source.ahead);
          __builtin_prefetch(next + source.ahead);
        }
        int32_t both;
        std::memcpy(&both, weights + k, sizeof both);
        // Each 32-bit lane is a0 a1 b0 b1, which gives the 16-bit pairs a0 b0 and a1 b1.
        const Words mixed[2] = {Words(Simd::zip_low(a, b)), Words(Simd::zip_high(a, b))};
        for (int v = 0; v < kChunkVectors; ++v) {
          const Words pairs = v % 2 == 0 ? mixed[v / 2] & 0xff : mixed[v / 2] >> 8;
          sums[v] = Simd::add_products(sums[v], Ints(pairs), Ints{} + both);
        }
      }
      for (int v = 0; v < kChunkVectors; ++v) {
        out[i + place(v, 0)] = __builtin_convertvector(sums[v], Vec);
      }
    }
  }
};

}  // namespace tvr::cpu
