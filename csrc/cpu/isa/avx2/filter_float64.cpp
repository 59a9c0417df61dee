#include "cpu/isa/avx2/avx2.h"

TVR_BEGIN_TARGET(TVR_AVX2)

#include "cpu/filter/passes.h"

namespace tvr::cpu::avx2 {
namespace {

struct Avx2Float64 {
  using Real = double;
  using Vec = __m256d;
  static constexpr int kLanes = 4;
  template <class T>
  static constexpr int kStoreColumns = kLanes;

  static Vec splat(double value) { return _mm256_set1_pd(value); }
  static Vec multiply_add(Vec a, Vec b, Vec c) { return _mm256_fmadd_pd(a, b, c); }

  static Vec load(const double* elements) { return _mm256_loadu_pd(elements); }
  static Vec load(const float* elements) { return _mm256_cvtps_pd(_mm_loadu_ps(elements)); }
  static Vec load(const Half* elements) { return _mm256_cvtps_pd(_mm_cvtph_ps(bits(elements))); }
  static Vec load(const BFloat16* elements) {
    return _mm256_cvtps_pd(_mm_castsi128_ps(_mm_unpacklo_epi16(__m128i{}, bits(elements))));
  }
  static Vec load(const uint8_t* elements) { return from(_mm_cvtepu8_epi32(bits(elements))); }
  static Vec load(const int8_t* elements) { return from(_mm_cvtepi8_epi32(bits(elements))); }
  static Vec load(const uint16_t* elements) { return from(_mm_cvtepu16_epi32(bits(elements))); }
  static Vec load(const int16_t* elements) { return from(_mm_cvtepi16_epi32(bits(elements))); }
  static Vec load(const int32_t* elements) { return from(bits(elements)); }
  static Vec load(const int64_t* elements) {
    return Vec{1.0 * elements[0], 1.0 * elements[1], 1.0 * elements[2], 1.0 * elements[3]};
  }
  static Vec load(const Bool* elements) {
    const __m256i zeros = _mm256_cmpeq_epi64(_mm256_cvtepu8_epi64(bits(elements)), __m256i{});
    return _mm256_andnot_pd(_mm256_castsi256_pd(zeros), splat(1));
  }

  static void store(Vec values, double* elements) { _mm256_storeu_pd(elements, values); }
  template <class T>
  static void store(Vec values, T* elements) {
    for (int i = 0; i < kLanes; ++i) elements[i] = narrow<T>(values[i]);
  }

  template <class At>
  static void transpose(At at, Vec* rows) {
    const auto of = [&](int i) { return _mm256_loadu_pd(reinterpret_cast<const double*>(at(i))); };
    const Vec a = of(0), b = of(1), c = of(2), d = of(3);
    const Vec ab02 = _mm256_unpacklo_pd(a, b), ab13 = _mm256_unpackhi_pd(a, b);
    const Vec cd02 = _mm256_unpacklo_pd(c, d), cd13 = _mm256_unpackhi_pd(c, d);
    rows[0] = _mm256_permute2f128_pd(ab02, cd02, 0x20);
    rows[1] = _mm256_permute2f128_pd(ab13, cd13, 0x20);
    rows[2] = _mm256_permute2f128_pd(ab02, cd02, 0x31);
    rows[3] = _mm256_permute2f128_pd(ab13, cd13, 0x31);
  }

  template <class T>
  static void store_columns(const Vec* columns, T* target, int64_t stride) {
    Vec rows[kLanes];
    transpose([=](int i) { return columns + i; }, rows);
    for (int i = 0; i < kLanes; ++i) store(rows[i], target + i * stride);
  }

 private:
  static Vec from(__m128i integers) { return _mm256_cvtepi32_pd(integers); }

  // Four elements, at the low end.
  template <class T>
  static __m128i bits(const T* elements) {
    if constexpr (sizeof(T) == 1) {
      return _mm_loadu_si32(elements);
    } else if constexpr (sizeof(T) == 2) {
      return _mm_loadu_si64(elements);
    } else {
      return _mm_loadu_si128(reinterpret_cast<const __m128i*>(elements));
    }
  }
};

}  // namespace

FilterKernels<double> filter_float64_kernels(const Store& store) {
  return Passes<Avx2Float64>::select("filter_float64_avx2", store);
}

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
