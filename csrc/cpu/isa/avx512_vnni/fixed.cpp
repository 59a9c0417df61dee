#include "cpu/isa/avx512_vnni/avx512_vnni.h"

TVR_BEGIN_TARGET(TVR_AVX512_VNNI)

#include "cpu/fixed/passes.h"

namespace tvr::cpu::avx512_vnni {
namespace {

// A word is four 8-bit inputs.
struct Words {
  using Vec [[gnu::vector_size(64)]] = uint32_t;
  static constexpr int kLanes = 16, kTaps = 4;
  static constexpr bool kHasMasks = true;

  static constexpr int kOrder[4] = {0, 1, 2, 3};
  static Vec part(Vec quads, int) { return quads; }

  static Vec in_register(Vec v) {
    asm("" : "+v"(v));
    return v;
  }
  static Vec multiply_add(Vec sum, Vec inputs, Vec weights) {
#ifdef TVR_EMULATE_VNNI
    for (const uint32_t bytes : {0x00ff00ffu, 0xff00ff00u}) {  // one product alone cannot saturate
      const __m512i products = _mm512_maddubs_epi16(__m512i(inputs & bytes), __m512i(weights));
      sum += Vec(_mm512_madd_epi16(products, _mm512_set1_epi16(1)));
    }
    return sum;
#else
    return Vec(_mm512_dpbusd_epi32(__m512i(sum), __m512i(inputs), __m512i(weights)));
#endif
  }
  static Vec shift_down(Vec v, Vec bits) {
    return Vec(_mm512_srav_epi32(__m512i(v), __m512i(bits)));
  }
  static Vec narrow(Vec a, Vec b) { return Vec(_mm512_packs_epi32(__m512i(a), __m512i(b))); }
  static Vec to_bytes(Vec a, Vec b) { return Vec(_mm512_packus_epi16(__m512i(a), __m512i(b))); }

  static Vec shuffle_bytes(Vec v, Vec order) {
    return Vec(_mm512_shuffle_epi8(__m512i(v), __m512i(order)));
  }
  static Vec permute_words(Vec v, Vec order) {
    return Vec(_mm512_permutexvar_epi32(__m512i(order), __m512i(v)));
  }

  //   a0 a1 a2 a3        a0 b0 a1 b1        a0 b0 c0 d0
  //   b0 b1 b2 b3   ->   c0 d0 c1 d1   ->   a1 b1 c1 d1     and likewise from the upper halves
  static void transpose_words(Vec (&v)[4]) {
    const auto a = __m512i(v[0]), b = __m512i(v[1]), c = __m512i(v[2]), d = __m512i(v[3]);
    const __m512i ab01 = _mm512_unpacklo_epi32(a, b), ab23 = _mm512_unpackhi_epi32(a, b);
    const __m512i cd01 = _mm512_unpacklo_epi32(c, d), cd23 = _mm512_unpackhi_epi32(c, d);
    v[0] = Vec(_mm512_unpacklo_epi64(ab01, cd01));
    v[1] = Vec(_mm512_unpackhi_epi64(ab01, cd01));
    v[2] = Vec(_mm512_unpacklo_epi64(ab23, cd23));
    v[3] = Vec(_mm512_unpackhi_epi64(ab23, cd23));
  }

  //   a0 | a1 | a2 | a3        a0 | a1 | b0 | b1        a0 | b0 | c0 | d0
  //   b0 | b1 | b2 | b3   ->   c0 | c1 | d0 | d1   ->   a1 | b1 | c1 | d1     and likewise
  static void transpose_blocks(Vec (&v)[4]) {
    constexpr int kLower = _MM_SHUFFLE(1, 0, 1, 0), kUpper = _MM_SHUFFLE(3, 2, 3, 2);
    constexpr int kEven = _MM_SHUFFLE(2, 0, 2, 0), kOdd = _MM_SHUFFLE(3, 1, 3, 1);
    const Vec ab01 = blocks<kLower>(v[0], v[1]), ab23 = blocks<kUpper>(v[0], v[1]);
    const Vec cd01 = blocks<kLower>(v[2], v[3]), cd23 = blocks<kUpper>(v[2], v[3]);
    v[0] = blocks<kEven>(ab01, cd01);
    v[1] = blocks<kOdd>(ab01, cd01);
    v[2] = blocks<kEven>(ab23, cd23);
    v[3] = blocks<kOdd>(ab23, cd23);
  }

  static Vec load_blocks(const uint8_t* const* starts, int64_t at) {
    __m512i v = _mm512_castsi128_si512(block(starts[0] + at));
    v = _mm512_inserti32x4(v, block(starts[4] + at), 1);
    v = _mm512_inserti32x4(v, block(starts[8] + at), 2);
    return Vec(_mm512_inserti32x4(v, block(starts[12] + at), 3));
  }
  static Vec repeat_block(const uint8_t* bytes) {
    return Vec(_mm512_broadcast_i32x4(block(bytes)));
  }

  static Vec load_first(const uint8_t* from, int64_t bytes) {
    return Vec(_mm512_maskz_loadu_epi8(first(bytes), from));
  }
  static void store_first(Vec v, uint8_t* to, int64_t bytes) {
    _mm512_mask_storeu_epi8(to, first(bytes), __m512i(v));
  }

 private:
  template <int kChoice>
  static Vec blocks(Vec a, Vec b) {
    return Vec(_mm512_shuffle_i32x4(__m512i(a), __m512i(b), kChoice));
  }
  static __m128i block(const uint8_t* bytes) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  }
  static __mmask64 first(int64_t bytes) { return (uint64_t{1} << bytes) - 1; }
};

}  // namespace

FixedKernels fixed_kernels() { return fixed_kernels_of<Words>("fixed_avx512_vnni"); }

}  // namespace tvr::cpu::avx512_vnni

TVR_END_TARGET
