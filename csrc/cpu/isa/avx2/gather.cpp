#include <cstring>

#include "cpu/isa/avx2/avx2.h"
#include "cpu/scratch.h"

TVR_BEGIN_TARGET(TVR_AVX2)

#include "cpu/gather/convert.h"

namespace tvr::cpu::avx2 {
namespace {

struct Avx2;

// The rows share the loads of each Shuffle, which are otherwise three of every four.
template <int kRows>
void shuffle_rows(std::span<const Shuffle> shuffles, const Row* given) {
  Row rows[kRows];
  std::copy_n(given, kRows, rows);
#pragma GCC unroll 2
  for (const Shuffle& one : shuffles) {
    const __m128i order = _mm_loadu_si128(reinterpret_cast<const __m128i*>(one.order));
    const int64_t from = one.from, to = one.to;
    for (const auto [source, target] : rows) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + from));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(target + to), _mm_shuffle_epi8(bytes, order));
    }
  }
}

void shuffle(std::span<const Shuffle> shuffles, std::span<const Row> rows) {
  size_t i = 0;
  for (; i + kRowsAtOnce <= rows.size(); i += kRowsAtOnce)
    shuffle_rows<kRowsAtOnce>(shuffles, &rows[i]);
  for (; i < rows.size(); ++i) shuffle_rows<1>(shuffles, &rows[i]);
}

void copy(const char* source, char* target, int64_t bytes, int64_t ahead) {
  constexpr int64_t kPage = 4096;
  if (bytes < kCacheLine || bytes > kPage) return void(std::memcpy(target, source, bytes));
  const auto copy_line = [=](int64_t at) {
    __builtin_prefetch(source + at + ahead);
    const auto* from = reinterpret_cast<const __m256i*>(source + at);
    auto* to = reinterpret_cast<__m256i*>(target + at);
    _mm256_storeu_si256(to, _mm256_loadu_si256(from));
    _mm256_storeu_si256(to + 1, _mm256_loadu_si256(from + 1));
  };
  for (int64_t at = 0; at < bytes - kCacheLine; at += kCacheLine) copy_line(at);
  copy_line(bytes - kCacheLine);
}

}  // namespace

GatherKernels gather_kernels() { return {"gather_avx2", shuffle, copy, Converter<Avx2>::select}; }

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
