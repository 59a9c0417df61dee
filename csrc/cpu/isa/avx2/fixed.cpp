#include "cpu/isa/avx2/avx2.h"

TVR_BEGIN_TARGET(TVR_AVX2)

#include "cpu/fixed/passes.h"

namespace tvr::cpu::avx2 {
namespace {

// A word is two 16-bit inputs.
struct Words {
  using Vec [[gnu::vector_size(32)]] = uint32_t;
  static constexpr int kLanes = 8, kTaps = 2;
  static constexpr bool kHasMasks = false;

  // In this order a mask or a shift cuts out each pair:  0 2 1 3  ->  0 . 1 .  and  2 . 3 .
  static constexpr int kOrder[4] = {0, 2, 1, 3};
  static Vec part(Vec quads, int p) {
    return p == 0 ? quads & 0x00ff00ff : Vec(_mm256_srli_epi16(__m256i(quads), 8));
  }

  static Vec in_register(Vec v) {
    asm("" : "+v"(v));
    return v;
  }
  static Vec multiply_add(Vec sum, Vec inputs, Vec weights) {
    return sum + Vec(_mm256_madd_epi16(__m256i(inputs), __m256i(weights)));
  }
  static Vec shift_down(Vec v, Vec bits) {
    return Vec(_mm256_srav_epi32(__m256i(v), __m256i(bits)));
  }
  static Vec narrow(Vec a, Vec b) { return Vec(_mm256_packs_epi32(__m256i(a), __m256i(b))); }
  static Vec to_bytes(Vec a, Vec b) { return Vec(_mm256_packus_epi16(__m256i(a), __m256i(b))); }

  static Vec shuffle_bytes(Vec v, Vec order) {
    return Vec(_mm256_shuffle_epi8(__m256i(v), __m256i(order)));
  }
  static Vec permute_words(Vec v, Vec order) {
    return Vec(_mm256_permutevar8x32_epi32(__m256i(v), __m256i(order)));
  }

  //   a0 a1 a2 a3        a0 b0 a1 b1        a0 b0 c0 d0
  //   b0 b1 b2 b3   ->   c0 d0 c1 d1   ->   a1 b1 c1 d1     and likewise from the upper halves
  static void transpose_words(Vec (&v)[4]) {
    const auto a = __m256i(v[0]), b = __m256i(v[1]), c = __m256i(v[2]), d = __m256i(v[3]);
    const __m256i ab01 = _mm256_unpacklo_epi32(a, b), ab23 = _mm256_unpackhi_epi32(a, b);
    const __m256i cd01 = _mm256_unpacklo_epi32(c, d), cd23 = _mm256_unpackhi_epi32(c, d);
    v[0] = Vec(_mm256_unpacklo_epi64(ab01, cd01));
    v[1] = Vec(_mm256_unpackhi_epi64(ab01, cd01));
    v[2] = Vec(_mm256_unpacklo_epi64(ab23, cd23));
    v[3] = Vec(_mm256_unpackhi_epi64(ab23, cd23));
  }

  //   a0 | a1        a0 | b0
  //   b0 | b1   ->   a1 | b1
  static void transpose_blocks(Vec (&v)[2]) {
    const auto a = __m256i(v[0]), b = __m256i(v[1]);
    v[0] = Vec(_mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1));
    v[1] = Vec(_mm256_permute2x128_si256(a, b, 0x31));
  }

  static Vec load_blocks(const uint8_t* const* starts, int64_t at) {
    return Vec(_mm256_inserti128_si256(_mm256_castsi128_si256(block(starts[0] + at)),
                                       block(starts[4] + at), 1));
  }
  static Vec repeat_block(const uint8_t* bytes) {
    return Vec(_mm256_broadcastsi128_si256(block(bytes)));
  }

 private:
  static __m128i block(const uint8_t* bytes) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  }
};

}  // namespace

FixedKernels fixed_kernels() { return fixed_kernels_of<Words>("fixed_avx2"); }

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
