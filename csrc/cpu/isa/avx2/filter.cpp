#include "cpu/isa/avx2/avx2.h"

TVR_BEGIN_TARGET(TVR_AVX2)

#include "cpu/filter/passes.h"
#include "cpu/filter/vertical_bytes.h"

namespace tvr::cpu::avx2 {
namespace {

struct Avx2 {
  using Real = float;
  using Vec = __m256;
  using Ints [[gnu::vector_size(32)]] = int32_t;
  static constexpr int kLanes = 8;
  template <class T>
  static constexpr int kStoreColumns = sizeof(T) == 1 ? 16 : 8;

  static Vec splat(float value) { return _mm256_set1_ps(value); }
  static Vec multiply_add(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }

  static Ints zip_low(Ints a, Ints b) {
    return Ints(_mm256_unpacklo_epi16(__m256i(a), __m256i(b)));
  }
  static Ints zip_high(Ints a, Ints b) {
    return Ints(_mm256_unpackhi_epi16(__m256i(a), __m256i(b)));
  }
  static Ints add_products(Ints sums, Ints a, Ints b) {
    return sums + Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  }

  static Vec load(const float* elements) { return _mm256_loadu_ps(elements); }
  template <class T>
  static Vec load(const T* elements) {
    return widen<T>(_mm_loadu_si128(reinterpret_cast<const __m128i*>(elements)));
  }

  static void store(Vec values, float* elements) { _mm256_storeu_ps(elements, values); }
  template <class T>
  static void store(Vec values, T* elements) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(elements),
                     _mm256_castsi256_si128(narrow<T>(values, values)));
  }

  template <class T>
  static Vec rounded(Vec values) {
    if constexpr (std::is_same_v<T, float>) {
      return values;
    } else if constexpr (std::is_same_v<T, uint8_t>) {
      const Vec clamped = _mm256_min_ps(_mm256_max_ps(values, splat(0)), splat(255));
      return _mm256_round_ps(clamped, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    } else {
      return widen<T>(_mm256_castsi256_si128(narrow<T>(values, values)));
    }
  }

  // Loads and blends, which need no shuffle unit, swap the off-diagonal quarters. That leaves a 4x4
  // transpose in each half.
  template <class At>
  [[gnu::always_inline]] static void transpose(At at, Vec* rows) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      Vec v[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const auto *low = reinterpret_cast<const float*>(at(i)),
                   *high = reinterpret_cast<const float*>(at(i + 4));
        v[i] = _mm256_blend_ps(half == 0 ? load(low) : in_both_halves(low + 4),
                               half == 0 ? in_both_halves(high) : load(high), 0xf0);
      }
      transpose_halves(v, rows + 4 * half);
    }
  }

  template <class T>
  static void store_columns(const Vec* columns, T* target, int64_t stride) {
    Vec rows[8];
    transpose([=](int i) { return columns + i; }, rows);
    for (int i = 0; i < 8; i += 2, target += 2 * stride) {
      if constexpr (std::is_same_v<T, float> || std::is_same_v<T, Half>) {
        store(rows[i], target);
        store(rows[i + 1], target + stride);
      } else {
        store_halves(target, target + stride, narrow<T>(rows[i], rows[i + 1]));
      }
    }
  }

  // Bytes are cheaper to transpose after packing. Columns are a, b, c and so on, rows 0 to 7, and
  // the upper half of each register has rows 4 to 7 where the lower has 0 to 3.
  static void store_columns(const Vec* columns, uint8_t* target, int64_t stride) {
    const __m256i by_row = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    Vec quads[4], rows[4];
    for (int i = 0; i < 4; ++i) {
      const Vec* four = columns + 4 * i;
      const __m256i ab = _mm256_packs_epi32(integers(four[0]), integers(four[1]));
      const __m256i cd = _mm256_packs_epi32(integers(four[2]), integers(four[3]));
      // a0 a1 a2 a3 b0 b1 ... d3  ->  a0 b0 c0 d0 a1 b1 ... d3
      quads[i] = _mm256_castsi256_ps(_mm256_shuffle_epi8(_mm256_packus_epi16(ab, cd), by_row));
    }
    transpose_halves(quads, rows);
    for (int i = 0; i < 4; ++i) {
      store_halves(target + i * stride, target + (i + 4) * stride, _mm256_castps_si256(rows[i]));
    }
  }

 private:
  static __m256i integers(Vec values) { return _mm256_cvtps_epi32(values); }

  static Vec in_both_halves(const float* four) {
    return _mm256_broadcast_ps(reinterpret_cast<const __m128*>(four));
  }

  static void transpose_halves(const Vec* v, Vec* rows) {
    const Vec ab01 = _mm256_unpacklo_ps(v[0], v[1]), ab23 = _mm256_unpackhi_ps(v[0], v[1]);
    const Vec cd01 = _mm256_unpacklo_ps(v[2], v[3]), cd23 = _mm256_unpackhi_ps(v[2], v[3]);
    rows[0] = _mm256_shuffle_ps(ab01, cd01, _MM_SHUFFLE(1, 0, 1, 0));
    rows[1] = _mm256_shuffle_ps(ab01, cd01, _MM_SHUFFLE(3, 2, 3, 2));
    rows[2] = _mm256_shuffle_ps(ab23, cd23, _MM_SHUFFLE(1, 0, 1, 0));
    rows[3] = _mm256_shuffle_ps(ab23, cd23, _MM_SHUFFLE(3, 2, 3, 2));
  }

  static void store_halves(void* low, void* high, __m256i both) {
    _mm256_storeu2_m128i(static_cast<__m128i*>(high), static_cast<__m128i*>(low), both);
  }

  // Eight 16-bit elements.
  template <class T>
  static Vec widen(__m128i elements) {
    if constexpr (std::is_same_v<T, Half>) {
      return _mm256_cvtph_ps(elements);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(elements), 16));
    } else if constexpr (std::is_same_v<T, int16_t>) {
      return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(elements));
    } else {
      return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(elements));
    }
  }

  // Sixteen 16-bit elements: those of `a`, then those of `b`.
  template <class T>
  static __m256i narrow(Vec a, Vec b) {
    constexpr int kInOrder = _MM_SHUFFLE(3, 1, 2, 0);  // packing interleaves the halves
    if constexpr (std::is_same_v<T, Half>) {
      return _mm256_setr_m128i(_mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT),
                               _mm256_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT));
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return _mm256_permute4x64_epi64(_mm256_packus_epi32(bfloat16(a), bfloat16(b)), kInOrder);
    } else if constexpr (std::is_same_v<T, int16_t>) {
      return _mm256_permute4x64_epi64(_mm256_packs_epi32(integers(a), integers(b)), kInOrder);
    } else {
      return _mm256_permute4x64_epi64(_mm256_packus_epi32(integers(a), integers(b)), kInOrder);
    }
  }

  // to_bfloat16 in each 32-bit lane.
  static __m256i bfloat16(Vec values) {
    using Words [[gnu::vector_size(32)]] = uint32_t;
    const Words bits = Words(values), nearest = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return __m256i(values != values ? 0x7fc0 : nearest);
  }
};

}  // namespace

FilterKernels<float> filter_kernels(const Store& store) {
  FilterKernels<float> kernels = Passes<Avx2>::select("filter_avx2", store);
  if (store.from == TVR_UINT8) kernels.vertical_by_units = VerticalBytes<Avx2>::run;
  return kernels;
}

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
