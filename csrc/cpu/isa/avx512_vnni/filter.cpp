// The same operations on each value as AVX2's, and so the same bits.
#include "cpu/isa/avx512_vnni/avx512_vnni.h"

TVR_BEGIN_TARGET(TVR_AVX512_VNNI)

#include "cpu/filter/passes.h"
#include "cpu/filter/vertical_bytes.h"

namespace tvr::cpu::avx512_vnni {
namespace {

struct Avx512 {
  using Real = float;
  using Vec = __m512;
  using Ints [[gnu::vector_size(64)]] = int32_t;
  static constexpr int kLanes = 16;
  template <class T>
  static constexpr int kStoreColumns = 16;

  static Vec splat(float value) { return _mm512_set1_ps(value); }
  static Vec multiply_add(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }

  static Ints zip_low(Ints a, Ints b) {
    return Ints(_mm512_unpacklo_epi16(__m512i(a), __m512i(b)));
  }
  static Ints zip_high(Ints a, Ints b) {
    return Ints(_mm512_unpackhi_epi16(__m512i(a), __m512i(b)));
  }
  static Ints add_products(Ints sums, Ints a, Ints b) {
    return sums + Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
  }

  static Vec load(const float* elements) { return _mm512_loadu_ps(elements); }
  template <class T>
  static Vec load(const T* elements) {
    return widen<T>(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(elements)));
  }

  static void store(Vec values, float* elements) { _mm512_storeu_ps(elements, values); }
  template <class T>
  static void store(Vec values, T* elements) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(elements), narrow<T>(values));
  }

  template <class T>
  static Vec rounded(Vec values) {
    if constexpr (std::is_same_v<T, float>) {
      return values;
    } else if constexpr (std::is_same_v<T, uint8_t>) {
      const Vec clamped = _mm512_min_ps(_mm512_max_ps(values, splat(0)), splat(255));
      return _mm512_roundscale_ps(clamped, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    } else {
      return widen<T>(narrow<T>(values));
    }
  }

  // Masked loads, which leave the shuffle unit free, bring each quarter of a vector to its place.
  // That leaves a 4x4 transpose in each quarter.
  template <class At>
  [[gnu::always_inline]] static void transpose(At at, Vec* rows) {
#pragma GCC unroll 4
    for (int quarter = 0; quarter < 4; ++quarter) {
      Vec v[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const auto of = [&](int four) {
          return _mm_loadu_ps(reinterpret_cast<const float*>(at(4 * four + i)) + 4 * quarter);
        };
        v[i] = _mm512_broadcast_f32x4(of(0));
        v[i] = _mm512_mask_broadcast_f32x4(v[i], 0x00f0, of(1));
        v[i] = _mm512_mask_broadcast_f32x4(v[i], 0x0f00, of(2));
        v[i] = _mm512_mask_broadcast_f32x4(v[i], 0xf000, of(3));
      }
      transpose_quarters(v, rows + 4 * quarter);
    }
  }

  template <class T>
  static void store_columns(const Vec* columns, T* target, int64_t stride) {
    Vec rows[kLanes];
    transpose([=](int i) { return columns + i; }, rows);
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) store(rows[i], target + i * stride);
  }

  // Bytes are cheaper to transpose after packing. Columns are a, b, c and so on, and each quarter
  // of a register has four rows.
  static void store_columns(const Vec* columns, uint8_t* target, int64_t stride) {
    const __m512i by_row =
        _mm512_broadcast_i32x4(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    Vec quads[4], rows[4];
    for (int i = 0; i < 4; ++i) {
      const Vec* four = columns + 4 * i;
      const __m512i ab = _mm512_packs_epi32(integers(four[0]), integers(four[1]));
      const __m512i cd = _mm512_packs_epi32(integers(four[2]), integers(four[3]));
      // a0 a1 a2 a3 b0 b1 ... d3  ->  a0 b0 c0 d0 a1 b1 ... d3
      quads[i] = _mm512_castsi512_ps(_mm512_shuffle_epi8(_mm512_packus_epi16(ab, cd), by_row));
    }
    transpose_quarters(quads, rows);
    for (int i = 0; i < 4; ++i) {
      const auto row = [&](int quarter) {
        return reinterpret_cast<float*>(target + (4 * quarter + i) * stride);
      };
      _mm_storeu_ps(row(0), _mm512_castps512_ps128(rows[i]));
      _mm_storeu_ps(row(1), _mm512_extractf32x4_ps(rows[i], 1));
      _mm_storeu_ps(row(2), _mm512_extractf32x4_ps(rows[i], 2));
      _mm_storeu_ps(row(3), _mm512_extractf32x4_ps(rows[i], 3));
    }
  }

 private:
  static __m512i integers(Vec values) { return _mm512_cvtps_epi32(values); }

  static void transpose_quarters(const Vec* v, Vec* rows) {
    const Vec ab01 = _mm512_unpacklo_ps(v[0], v[1]), ab23 = _mm512_unpackhi_ps(v[0], v[1]);
    const Vec cd01 = _mm512_unpacklo_ps(v[2], v[3]), cd23 = _mm512_unpackhi_ps(v[2], v[3]);
    rows[0] = _mm512_shuffle_ps(ab01, cd01, _MM_SHUFFLE(1, 0, 1, 0));
    rows[1] = _mm512_shuffle_ps(ab01, cd01, _MM_SHUFFLE(3, 2, 3, 2));
    rows[2] = _mm512_shuffle_ps(ab23, cd23, _MM_SHUFFLE(1, 0, 1, 0));
    rows[3] = _mm512_shuffle_ps(ab23, cd23, _MM_SHUFFLE(3, 2, 3, 2));
  }

  // Sixteen 16-bit elements.
  template <class T>
  static Vec widen(__m256i elements) {
    if constexpr (std::is_same_v<T, Half>) {
      return _mm512_cvtph_ps(elements);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(elements), 16));
    } else if constexpr (std::is_same_v<T, int16_t>) {
      return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(elements));
    } else {
      return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(elements));
    }
  }

  template <class T>
  static __m256i narrow(Vec values) {
    if constexpr (std::is_same_v<T, Half>) {
      return _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      using Words [[gnu::vector_size(64)]] = uint32_t;
      const Words bits = Words(values), nearest = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
      return _mm512_cvtepi32_epi16(__m512i(values != values ? 0x7fc0 : nearest));
    } else if constexpr (std::is_same_v<T, int16_t>) {
      return _mm512_cvtsepi32_epi16(integers(values));
    } else {
      return _mm512_cvtusepi32_epi16(_mm512_max_epi32(integers(values), _mm512_setzero_si512()));
    }
  }
};

}  // namespace

FilterKernels<float> filter_kernels(const Store& store) {
  FilterKernels<float> kernels = Passes<Avx512>::select("filter_avx512_vnni", store);
  if (store.from == TVR_UINT8) kernels.vertical_by_units = VerticalBytes<Avx512>::run;
  return kernels;
}

}  // namespace tvr::cpu::avx512_vnni

TVR_END_TARGET
