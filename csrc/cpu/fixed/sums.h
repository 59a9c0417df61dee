// The two passes over words. passes.h describes Simd.
#pragma once

#include "cpu/fixed/row_access.h"

namespace tvr::cpu {

template <class Simd>
class Sums {
  using Vec = typename Simd::Vec;
  static constexpr int kLanes = Simd::kLanes, kBlocks = kLanes / 4, kParts = 4 / Simd::kTaps;
  static constexpr int kLimbBits = 32 / Simd::kTaps;

 public:
  static void across(const uint32_t* columns, int32_t first_word, int channels,
                     const WordTable& table, Window outputs, const Slots& to) {
    choose<Across>(channels, table.limbs, table.words)(reinterpret_cast<const Vec*>(columns),
                                                       first_word, table, outputs, to);
  }

  static void down(const RowWindow& window, int64_t first, int runs, const Packing& packing,
                   uint8_t* target, int64_t bytes) {
    choose<Down>(runs, window.limbs, window.words)(window, first, packing, target, bytes);
  }

 private:
  // Weights have 16 bits at the least and 24 at the most.
  static constexpr int kLeastLimbs = ceil_div(16, kLimbBits), kMostLimbs = ceil_div(24, kLimbBits);
  static constexpr int kAnyWords = 0, kMostUnrolled = Simd::kTaps == 4 ? 3 : 5;

  // Kernel<count, limbs, words>::run, for 1 to 4 sums that share their weights.
  template <template <int, int, int> class Kernel>
  static auto choose(int count, int limbs, int words) {
    constexpr int kLimbChoices = kMostLimbs - kLeastLimbs + 1;
    static constexpr auto kernels = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::array{&Kernel<kIndex % 4 + 1, kIndex / 4 % kLimbChoices + kLeastLimbs,
                                kIndex / 4 / kLimbChoices>::run...};
    }(std::make_index_sequence<4 * kLimbChoices*(kMostUnrolled + 1)>{});
    if (words > kMostUnrolled) words = kAnyWords;
    return kernels[(words * kLimbChoices + limbs - kLeastLimbs) * 4 + count - 1];
  }

  // kCount sums under way. Those of single limbs may wrap around, but the whole fits.
  template <int kCount, int kLimbs>
  struct Group {
    [[gnu::always_inline]] explicit Group(Vec half) {
      for (auto& limbs : sums) {
        for (int l = 0; l < kLimbs; ++l) limbs[l] = l == 0 ? half : Vec{};
      }
    }

    [[gnu::always_inline]] void add(const Vec* inputs, const uint32_t* weights) {
      for (int n = 0; n < kCount; ++n) {
        const Vec input = kLimbs > 1 ? Simd::in_register(inputs[n]) : inputs[n];
        for (int l = 0; l < kLimbs; ++l) {
          sums[n][l] = Simd::multiply_add(sums[n][l], input, Vec{} + weights[l]);
        }
      }
    }

    // Rounded, but not yet clamped. Zero for a sum that the group lacks.
    [[gnu::always_inline]] Vec result(int n, Vec bits) const {
      if (n >= kCount) return Vec{};
      Vec sum = sums[n][0];
      for (int l = 1; l < kLimbs; ++l) sum += sums[n][l] << l * kLimbBits;
      return Simd::shift_down(sum, bits);
    }

    Vec sums[kCount][kLimbs];
  };

  // A sum is one pixel of kLanes rows. Packing those of 4 pixels leaves a quad of rows in each
  // word, as the vertical pass needs them, and only whole blocks remain to be transposed:
  //
  //   pixels 0-3:  rows 0-3 | rows 4-7 | ...          rows 0-3:  pixels 0-3 | pixels 4-7 | ...
  //   pixels 4-7:  rows 0-3 | rows 4-7 | ...    ->    rows 4-7:  pixels 0-3 | pixels 4-7 | ...
  template <int kChannels, int kLimbs, int kWords>
  struct Across {
    static void run(const Vec* columns, int32_t first_word, const WordTable& table, Window outputs,
                    const Slots& to) {
      const int64_t words = kWords == kAnyWords ? table.words : kWords;
      const Vec bits = Vec{} + static_cast<uint32_t>(table.bits);
      const Vec half = Vec{} + (1u << (table.bits - 1));
      const Window* window = &table.windows[outputs.first];
      const Window* const end = window + outputs.count;
      const uint32_t* weights = table.weights_of(outputs.first);
      Vec quads[kChannels][kBlocks] = {};
      for (int64_t index = 0; window < end; index += to.stretch) {
        for (int b = 0; b < kBlocks && window < end; ++b) {
          Vec pairs[2][kChannels], previous[kChannels];
#pragma GCC unroll 4
          for (int i = 0; i < 4; ++i, ++window) {
            const Vec* inputs = columns + int64_t{window->first - first_word} * kChannels;
            Group<kChannels, kLimbs> group(half);
            int64_t w = 0;
            do {
              group.add(inputs, weights);
              inputs += kChannels, weights += kLimbs;
            } while (++w < words);
            for (int c = 0; c < kChannels; ++c) {
              const Vec result = group.result(c, bits);
              if (i % 2 == 1) pairs[i / 2][c] = Simd::narrow(previous[c], result);
              previous[c] = result;
            }
          }
          for (int c = 0; c < kChannels; ++c)
            quads[c][b] = Simd::to_bytes(pairs[0][c], pairs[1][c]);
        }
        for (int c = 0; c < kChannels; ++c) {
          Vec turned[kBlocks];
          for (int b = 0; b < kBlocks; ++b) turned[b] = quads[c][b];
          Simd::transpose_blocks(turned);
          const int64_t at = index + c * to.channel;
          for (int w = 0; w < kBlocks * kParts; ++w) {
            reinterpret_cast<Vec*>(to.slots[w])[at] = Simd::part(turned[w / kParts], w % kParts);
          }
        }
      }
    }
  };

  // A sum is one run of kLanes values, so packing leaves the runs sorted.
  template <int kRuns, int kLimbs, int kWords>
  struct Down {
    static void run(const RowWindow& window, int64_t index, const Packing& packing, uint8_t* target,
                    int64_t bytes) {
      // A short window is copied to where stores of bytes cannot change it, to stay in registers.
      const uint32_t* own_slots[std::max(kWords, 1)];
      uint32_t own_weights[std::max(kWords, 1) * kLimbs];
      for (int w = 0; w < kWords; ++w) own_slots[w] = window.slots[w];
      for (int i = 0; i < kWords * kLimbs; ++i) own_weights[i] = window.weights[i];
      const uint32_t* const* slots = kWords == kAnyWords ? window.slots : own_slots;
      const uint32_t* weights = kWords == kAnyWords ? window.weights : own_weights;
      const int64_t words = kWords == kAnyWords ? window.words : kWords;

      const Vec bits = Vec{} + static_cast<uint32_t>(window.bits);
      const Vec half = Vec{} + (1u << (window.bits - 1));
      const Vec byte_order = Simd::repeat_block(packing.bytes);
      Vec word_order;
      std::memcpy(&word_order, packing.words, sizeof word_order);
      const int64_t advance = kLanes * (packing.step == 1 ? 4 : packing.step);
      for (int64_t at = 0; at < bytes; at += advance, index += kRuns) {
        Group<kRuns, kLimbs> group(half);
        int64_t w = 0;
        do {
          group.add(reinterpret_cast<const Vec*>(slots[w]) + index, weights + w * kLimbs);
        } while (++w < words);
        const Vec sorted =
            Simd::to_bytes(Simd::narrow(group.result(0, bits), group.result(1, bits)),
                           Simd::narrow(group.result(2, bits), group.result(3, bits)));
        const Vec row = Simd::permute_words(Simd::shuffle_bytes(sorted, byte_order), word_order);
        RowAccess<Simd>::store(row, target + at, bytes - at);
      }
    }
  };
};

}  // namespace tvr::cpu
