// Nearest for small pixels, 16 bytes at a time.
#ifdef __x86_64__

#include "cpu/gather.h"

#include <immintrin.h>

namespace tvr::cpu {

[[gnu::target("avx2")]] void shuffle_avx2(const Shuffle* shuffles, size_t count, const char* source,
                                          char* target) {
#pragma GCC unroll 4
  for (const Shuffle* shuffle = shuffles; shuffle < shuffles + count; ++shuffle) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + shuffle->from));
    const __m128i order = _mm_loadu_si128(reinterpret_cast<const __m128i*>(shuffle->order));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target + shuffle->to),
                     _mm_shuffle_epi8(bytes, order));
  }
}

}  // namespace tvr::cpu

#endif  // __x86_64__
