#include "cpu/isa/avx2/avx2.h"

TVR_BEGIN_TARGET(TVR_AVX2)

#include "cpu/correlate/tiles.h"

namespace tvr::cpu::avx2 {
namespace {

struct Lanes {
  static void sum_block(const float* inputs, std::span<const Tap> taps, float* sums) {
    __m256 vectors[kStrip / 8] = {};
    for (const auto [offset, weight] : taps) {
      for (int i = 0; i < kStrip / 8; ++i) {
        const __m256 values = _mm256_loadu_ps(inputs + offset + 8 * i);
        vectors[i] = _mm256_fmadd_ps(values, _mm256_set1_ps(weight), vectors[i]);
      }
    }
    for (int i = 0; i < kStrip / 8; ++i) _mm256_storeu_ps(sums + 8 * i, vectors[i]);
  }
};

}  // namespace

// Flattened, so that the conversions around the sums are compiled for AVX2 too.
[[gnu::flatten]] void correlate(const CorrelationPlan& plan, Queue& tiles) {
  run_tiles<Lanes>(plan, tiles);
}

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
