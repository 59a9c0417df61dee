#include "cpu/isa/avx512_vnni/avx512_vnni.h"

TVR_BEGIN_TARGET(TVR_AVX512_VNNI)

#include "cpu/augment/rows.h"

namespace tvr::cpu::avx512_vnni {
namespace {

struct Set {
  static constexpr int kBytes = 64;
  using Int = int32_t __attribute__((vector_size(kBytes)));

  using Half = VectorOf<int32_t, 8>::Type;

  static __m512d widen(Half values) { return _mm512_cvtepi32_pd(__m256i(values)); }
  static __m512d widen(__m256 values) { return _mm512_cvtps_pd(values); }
  static __m512d floor(__m512d values) { return _mm512_floor_pd(values); }

  // The table is four vectors of words. A permute finds a level's word in two of them.
  static Int look_up(const augment::Table& table, Int levels) {
    const auto in_half = [&](const uint8_t* half) {
      return Int(_mm512_permutex2var_epi32(_mm512_loadu_si512(half), __m512i(levels >> 2),
                                           _mm512_loadu_si512(half + 64)));
    };
    const Int words = levels < 128 ? in_half(table.entries) : in_half(table.entries + 128);
    return words >> (levels & 3) * 8 & 255;
  }
};

}  // namespace

[[gnu::flatten]] void augment_row(const AugmentPass& pass, int32_t y) {
  AugmentedRow<Set>(pass, y).run();
}

}  // namespace tvr::cpu::avx512_vnni

TVR_END_TARGET
