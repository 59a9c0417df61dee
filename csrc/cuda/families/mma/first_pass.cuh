// The first pass. A warp keeps its tiles' weights in registers, and multiplies each stage by them.
#pragma once

#include "cuda/families/mma/source.cuh"

namespace tvr::cuda {

// The input, in bytes along a line, that the window of a value's pixel starts at.
__device__ __forceinline__ int32_t start_of(const MmaTask& task, uint32_t value) {
  task.first.lanes.split(value);
  return __ldg(task.firsts + value) * task.first.pitch.value;
}

// The weights of one of the two values of a tile that a thread holds: rows g and g + 8 of operand A
// are values 2g and 2g + 1.
class String {
 public:
  String() = default;
  __device__ __forceinline__ String(const MmaTask& task, int32_t tile, int32_t tile_start,
                                    int half) {
    const int32_t value =
        min(tile + static_cast<int>(threadIdx.x % kWarp / 4) * 2 + half, task.first.values - 1);
    uint32_t output = value;
    const int32_t lane = task.first.lanes.split(output);
    first_word_ = 1 + output * task.string_words.value;
    skew_ = tile_start - (start_of(task, value) + lane);
  }

  // Those that meet the four bytes at `offset` in the tile.
  __device__ __forceinline__ Limbs at(const Limbs* strings, uint32_t length, int32_t offset) const {
    const int32_t byte = skew_ + offset;
    Limbs pair[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const uint32_t word = (byte >> 2) + i;
      pair[i] = as_global(strings)[word < length ? first_word_ + word : 0];
    }
#pragma unroll
    for (int l = 0; l < 3; ++l)
      pair[0].of[l] = __funnelshift_r(pair[0].of[l], pair[1].of[l], byte * 8);
    return pair[0];
  }

 private:
  uint32_t first_word_;
  int32_t skew_;
};

// One of a warp's tiles of the first pass.
template <int kLimbs, bool kVerticalFirst, int kSlabs>
class FirstTile {
 public:
  using Lines = Source<kVerticalFirst>;

  // For the tile that starts at `value`. Returns the first input that it reads.
  __device__ __forceinline__ int32_t open(const MmaTask& task, const Lines& source, int32_t value) {
    const int32_t start = start_of(task, value) & -source.alignment();
#pragma unroll
    for (int half = 0; half < 2; ++half) strings_[half] = {task, value, start, half};
#pragma unroll
    for (int k = 0; k < kSlabs; ++k) fetch_slab(task, source, k, weights_[k]);
    return start;
  }

  // The tile's results for the 32 lines in `stage`. It starts `offset` inputs in, and `products`
  // is Source::product_offset().
  template <int kAlignment>
  __device__ __forceinline__ OperandA filter(const MmaTask& task, const Lines& source,
                                             SharedAddress stage, int32_t offset,
                                             const uint32_t (&products)[4],
                                             Rounding rounding) const {
    SharedAddress columns[8] = {};
    if constexpr (kVerticalFirst) source.find_columns(stage, offset, columns);
    // Two products at a time leave more registers, unless all four share their loads.
    constexpr int kAtOnce = kVerticalFirst || kSlabs == 0 ? 4 : 2;
    Sums totals[4];
    OperandA packed{};
#pragma unroll
    for (int first = 4 - kAtOnce; first >= 0; first -= kAtOnce) {
      LimbSums<kLimbs> sums[kAtOnce];
#pragma unroll
      for (auto& sum : sums) sum.start(rounding);
      const auto add_slab = [&](int k, const OperandA(&weights)[kLimbs]) {
        OperandB bytes[4];
        if constexpr (kVerticalFirst) Lines::read_columns(columns, k, bytes);
#pragma unroll
        for (int j = 0; j < kAtOnce; ++j) {
          if constexpr (!kVerticalFirst) {
            bytes[j] =
                Lines::template read_row<kAlignment>(stage + offset + products[first + j], k);
          }
          sums[j].add(weights, bytes[j]);
        }
      };
      if constexpr (kSlabs == 0) {
#pragma unroll 1
        for (int k = 0; k < task.first.slabs; k += kFetchedSlabs) {
          OperandA weights[kFetchedSlabs][kLimbs];
#pragma unroll
          for (int i = 0; i < kFetchedSlabs; ++i) fetch_slab(task, source, k + i, weights[i]);
#pragma unroll
          for (int i = 0; i < kFetchedSlabs; ++i) add_slab(k + i, weights[i]);
        }
      } else {
#pragma unroll
        for (int k = 0; k < kSlabs; ++k) add_slab(k, weights_[k]);
      }
#pragma unroll
      for (int j = first + kAtOnce - 1; j >= first; --j) {
        totals[j] = sums[j - first].total();
#pragma unroll
        for (int i = 0; i < 4 && j % 2 == 0; ++i) {
          uint32_t& word = packed.words[i / 2 + i % 2 * 2];
          word = rounding.pack(word, totals[j + 1].at[i], totals[j].at[i]);
        }
      }
    }
    return packed;
  }

 private:
  __device__ __forceinline__ void fetch_slab(const MmaTask& task, const Lines& source, int slab,
                                             OperandA (&weights)[kLimbs]) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Limbs limbs = strings_[i % 2].at(task.strings, task.string_words.value,
                                             slab * kSlab + source.word_offset(i / 2));
#pragma unroll
      for (int l = 0; l < kLimbs; ++l) weights[l].words[i] = limbs.of[l];
    }
  }

  String strings_[2];
  OperandA weights_[kSlabs > 0 ? kSlabs : 1][kLimbs];
};

}  // namespace tvr::cuda
