// OpenCV's arithmetic in 16-bit lanes, a group of the table at a time. The table's weights make the
// horizontal sums negative, so the rows' weights are negated too.
#include <array>
#include <cstring>
#include <utility>

#include "cpu/isa/avx2/avx2.h"
#include "cpu/two_taps/rows.h"
#include "cpu/two_taps/table.h"

TVR_BEGIN_TARGET(TVR_AVX2)

namespace tvr::cpu::avx2 {
namespace {

constexpr int kAnyLoads = 0, kMostUnrolled = 3;
constexpr int kValues = TapTable::kGroupValues;

// Half `h` of a group's bytes, or of its sums: two blocks.
__m256i half_of(const void* group, int h) { return static_cast<const __m256i*>(group)[h]; }

__m256i load_blocks(const uint8_t* row, const int32_t* starts) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(row + starts[1]),
                             reinterpret_cast<const __m128i*>(row + starts[0]));
}

template <int kFresh, bool kStores, bool kFine, int kLoads>
void blend(const TapTable& table, const RowPair& pair, uint8_t* target) {
  const int64_t loads = kLoads == kAnyLoads ? table.loads : kLoads, values = table.values;
  const int64_t ahead = pair.ahead;
  const SourceRow rows[] = {pair.rows[0], pair.rows[1]};
  const __m256i weights[] = {_mm256_set1_epi16(-rows[0].weight),
                             _mm256_set1_epi16(-rows[1].weight)};
  const TapTable::Bytes* group = table.groups.data();
  const int32_t* starts = table.starts.data();

  // Two blocks of outputs, from value `at` on.
  const auto outputs = [&](int64_t at, int h) __attribute__((always_inline)) {
    __m256i inputs[2] = {}, quarters = {};
    for (int64_t k = 0; k < loads && kFresh > 0; ++k) {
      const __m256i order = half_of(group + 1 + kFine + k, h);
      for (int r = 0; r < kFresh; ++r) {
        const int32_t* from = starts + k * TapTable::kGroupBlocks + 2 * h;
        inputs[r] |= _mm256_shuffle_epi8(load_blocks(rows[r].pixels, from), order);
      }
    }
    __m256i sums[2];
    for (int r = 0; r < kFresh; ++r) {
      // blend_columns(), as the sum for weight / 16 and a sixteenth of that for weight % 16.
      sums[r] = _mm256_maddubs_epi16(inputs[r], half_of(group, h));
      if (!kFine) continue;
      const __m256i rest = _mm256_maddubs_epi16(inputs[r], half_of(group + 1, h));
      sums[r] = _mm256_sub_epi16(sums[r], _mm256_srli_epi16(rest, 4));
    }
    for (int r = 0; r < 2; ++r) {
      __m256i& kept = reinterpret_cast<__m256i*>(rows[r].sums + at)[h];
      if (r >= kFresh) sums[r] = kept;
      if (r < kFresh && kStores) kept = sums[r];
      quarters = _mm256_add_epi16(quarters, _mm256_mulhi_epi16(sums[r], weights[r]));
    }
    return _mm256_mulhrs_epi16(quarters, _mm256_set1_epi16(1 << 13));  // (quarters + 2) / 4
  };

  for (int64_t at = 0; at < values; at += kValues) {
    for (int r = 0; r < kFresh; ++r) {
      // Up to a cache line for each load of a block.
      for (int k = 0; k < loads; ++k)
        __builtin_prefetch(rows[r].pixels + ahead + starts[0] + 64 * k, 0, 2);
    }
    const __m256i bytes = _mm256_packus_epi16(outputs(at, 0), outputs(at, 1));
    if (values - at < kValues) [[unlikely]] {
      const __m256i last = bytes;
      return void(std::memcpy(target + at, &last, values - at));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(target + at), bytes);
    group += 1 + kFine + loads;
    starts += loads * TapTable::kGroupBlocks;
  }
}

template <int kFresh, bool kStores>
void blend_by_table(const TapTable& table, const RowPair& pair, uint8_t* target) {
  static constexpr auto kKernels = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{blend<kFresh, kStores, kIndex % 2 == 1, kIndex / 2>...};
  }(std::make_integer_sequence<int, 2 * (kMostUnrolled + 1)>{});
  const int loads = table.loads <= kMostUnrolled ? table.loads : kAnyLoads;
  kKernels[2 * loads + table.fine](table, pair, target);
}

}  // namespace

void blend_two_taps(const TapTable& table, const RowPair& pair, uint8_t* target) {
  if (pair.fresh == 0) return blend<0, false, false, 1>(table, pair, target);
  if (pair.fresh == 1) return blend_by_table<1, true>(table, pair, target);
  (pair.is_final ? blend_by_table<2, false> : blend_by_table<2, true>)(table, pair, target);
}

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
