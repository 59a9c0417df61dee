// Nearest for small pixels, 16 bytes at a time.
#ifdef __x86_64__

#include <immintrin.h>

#include "cpu/isa/avx2/avx2.h"

TVR_BEGIN_TARGET(TVR_AVX2)

namespace tvr::cpu::avx2 {

void shuffle(const Shuffle* shuffles, size_t count, const char* source, char* target) {
#pragma GCC unroll 4
  for (const Shuffle* one = shuffles; one < shuffles + count; ++one) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + one->from));
    const __m128i order = _mm_loadu_si128(reinterpret_cast<const __m128i*>(one->order));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target + one->to), _mm_shuffle_epi8(bytes, order));
  }
}

}  // namespace tvr::cpu::avx2

TVR_END_TARGET

#endif  // __x86_64__
