#include "cpu/isa/avx2/avx2.h"

TVR_BEGIN_TARGET(TVR_AVX2)

#include "cpu/augment/rows.h"

namespace tvr::cpu::avx2 {
namespace {

struct Set {
  static constexpr int kBytes = 32;
  using Ints = VectorOf<int32_t, 4>::Type;

  static __m256d widen(Ints values) { return _mm256_cvtepi32_pd(__m128i(values)); }
  static __m256d widen(__m128 values) { return _mm256_cvtps_pd(values); }
  static __m256d floor(__m256d values) { return _mm256_floor_pd(values); }
};

}  // namespace

[[gnu::flatten]] void augment_row(const AugmentPass& pass, int32_t y) {
  AugmentedRow<Set>(pass, y).run();
}

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
