// A whole table fits in registers, and permutes look up a vector at a time.
#include "cpu/isa/avx512_vnni/avx512_vnni.h"

TVR_BEGIN_TARGET(TVR_AVX512_VNNI)

namespace tvr::cpu::avx512_vnni {
namespace {

// Entries of 2 or 4 bytes.
template <int kSize>
struct Table {
  static constexpr int kLanes = 64 / kSize, kVectors = 256 / kLanes;

  static __m512i load(const void* bytes) {
    return kSize == 2 ? _mm512_cvtepu8_epi16(_mm256_loadu_si256(static_cast<const __m256i*>(bytes)))
                      : _mm512_cvtepu8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(bytes)));
  }

  // A permute chooses among two vectors by the low bits of each index, and each higher bit then
  // chooses between two results.
  template <int kCount = kVectors>
  [[gnu::always_inline]] __m512i find(__m512i indices, int first = 0) const {
    if constexpr (kCount == 2) {
      const __m512i a = vectors[first], b = vectors[first + 1];
      return kSize == 2 ? _mm512_permutex2var_epi16(a, indices, b)
                        : _mm512_permutex2var_epi32(a, indices, b);
    } else {
      constexpr int kHalf = kCount / 2, kBit = kHalf * kLanes;
      const __m512i low = find<kHalf>(indices, first), high = find<kHalf>(indices, first + kHalf);
      return kSize == 2 ? _mm512_mask_blend_epi16(
                              _mm512_test_epi16_mask(indices, _mm512_set1_epi16(kBit)), low, high)
                        : _mm512_mask_blend_epi32(
                              _mm512_test_epi32_mask(indices, _mm512_set1_epi32(kBit)), low, high);
    }
  }

  __m512i vectors[kVectors];
};

template <int kSize>
void look_up(const uint8_t* bytes, int64_t count, const void* entries, void* target) {
  Table<kSize> table;
#pragma GCC unroll 16
  for (int i = 0; i < table.kVectors; ++i) {
    table.vectors[i] = _mm512_loadu_si512(static_cast<const char*>(entries) + 64 * i);
  }
  char* to = static_cast<char*>(target);
  for (; count >= table.kLanes; count -= table.kLanes, bytes += table.kLanes, to += 64) {
    _mm512_storeu_si512(to, table.find(table.load(bytes)));
  }
  if (count == 0) return;
  uint8_t last[64];
  _mm512_storeu_si512(last, _mm512_maskz_loadu_epi8((uint64_t{1} << count) - 1, bytes));
  _mm512_mask_storeu_epi8(to, (uint64_t{1} << count * kSize) - 1, table.find(table.load(last)));
}

}  // namespace

LookupKernel lookup_kernel() {
  return {"lookup_avx512_vnni", {nullptr, look_up<2>, look_up<4>, nullptr}};
}

}  // namespace tvr::cpu::avx512_vnni

TVR_END_TARGET
