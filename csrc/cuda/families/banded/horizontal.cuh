// The horizontal pass: A is a tile's weights, and B is 8 rows of a plane.
#pragma once

#include "cuda/families/banded/piece.cuh"
#include "cuda/families/banded/product.cuh"

namespace tvr::cuda::banded {

// The words of four inputs, counted from `origin`, that a window meets.
__device__ __forceinline__ Window words_of(Window window, int32_t origin) {
  const uint32_t first = window.first - origin;
  return {static_cast<int32_t>(first / 4),
          static_cast<int32_t>((first % 4 + window.count + 3) / 4)};
}

// A column's weights in their table: Limbs for each of its words, and then zeros.
class HorizontalWeights {
 public:
  __device__ __forceinline__ HorizontalWeights(const BandedTask& task, uint32_t column,
                                               Window words)
      : first_(address_at(task.tables.horizontal_weights) + column * task.column_bytes),
        words_(words) {}

  __device__ __forceinline__ void put(int32_t word, Limbs limbs) const {
    shared_pointer<Limbs>(first_)[word - words_.first] = limbs;
  }

  // Of any word.
  __device__ __forceinline__ Limbs at(int32_t word) const {
    const uint32_t index = word - words_.first;
    const uint32_t* const limbs = shared_pointer<uint32_t>(
        first_ + min(index, static_cast<uint32_t>(words_.count)) * uint32_t{sizeof(Limbs)});
    return {{limbs[0], limbs[1], limbs[2]}};  // nvcc 13.0 never finishes a copy of the whole
  }

 private:
  SharedAddress first_;
  Window words_;
};

// What a lane needs of a tile, which must have columns.
struct TileWeights {
  HorizontalWeights columns[2];
  uint32_t offset;  // of the tile's first pixel in a line

  static __device__ __forceinline__ TileWeights of(const Piece& piece, int32_t tile) {
    const BandedTask& task = piece.task;
    const OutputEntry* const entries = table_at<OutputEntry>(task.tables.outputs);
    const Window all = piece.columns_of(tile);
    const int32_t origin = entries[all.first].window.first;
    const auto column = [&](uint32_t h) {
      const int32_t index =
          all.first + min(2 * Lane().g + (h ^ task.swaps_pairs()), all.count - 1u);
      return HorizontalWeights(task, index, words_of(entries[index].window, origin));
    };
    return {{column(0), column(1)},
            static_cast<uint32_t>(origin - piece.x.inputs.first) * task.pixel_bytes()};
  }
};

// A lane's four pixels of a step, with their channels taken apart. Pixels of four bytes are
// aligned. They are neighbours too, unless `kSpread`: every fourth pixel keeps the lanes in
// different banks.
template <int kPlanes, bool kSpread>
__device__ __forceinline__ void read_pixels(SharedAddress from, int step,
                                            uint32_t (&planes)[kPlanes]) {
  if constexpr (kPlanes == 4) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      planes[i] = shared_pointer<uint32_t>(from)[step * kStep + (kSpread ? 4 * i : i)];
    }
    transpose_bytes(planes);
  } else {
    uint32_t words[kPlanes];
    read_words(from, step * kPlanes, words);
    if constexpr (kPlanes == 3) {
      const uint32_t ggbb = __byte_perm(words[0], words[1], 0x5241);
      const uint32_t rrgg = __byte_perm(words[1], words[2], 0x6352);
      planes[0] = __byte_perm(words[0], rrgg, 0x5430);
      planes[1] = __byte_perm(ggbb, rrgg, 0x7610);
      planes[2] = __byte_perm(ggbb, words[2], 0x7432);
    } else if constexpr (kPlanes == 2) {
      planes[0] = __byte_perm(words[0], words[1], 0x6420);
      planes[1] = __byte_perm(words[0], words[1], 0x7531);
    } else {
      planes[0] = words[0];
    }
  }
}

// `start` plus the first kSteps steps of 8 lines, in which the lane's first pixel is at `from`.
template <int kPlanes, int kSteps, bool kPlanar, bool kSpread, int kMostSteps, class Start>
__device__ __forceinline__ Sums<kPlanes> add_steps(const Start& start,
                                                   const uint32_t (&weights)[kLimbs][kMostSteps][2],
                                                   SharedAddress from, int32_t plane_bytes) {
  constexpr int kTogether = kPlanar ? 1 : kPlanes;
  uint32_t pixels[kPlanes][kSteps];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
#pragma unroll
    for (int plane = 0; plane < kPlanes; plane += kTogether) {
      uint32_t words[kTogether];
      read_pixels<kTogether, kSpread>(from + plane * plane_bytes, step, words);
#pragma unroll
      for (int i = 0; i < kTogether; ++i) pixels[plane + i][step] = words[i];
    }
  }
  return Sums<kPlanes>::template of_products<kSteps>(
      start, [&](int32_t (&d)[4], int plane, int limb, int step, bool two_steps) {
        multiply_add(d, weights[limb] + step, pixels[plane] + step,
                     limb == kLimbs - 1 ? Signed::kA : Signed::kNeither, two_steps);
      });
}

// Calls f(planar), with a constant.
template <int kPlanes, class F>
__device__ __forceinline__ void with_layout(int32_t plane_bytes, F f) {
  if constexpr (kPlanes > 1 && kPlanes <= kMostPlanarPlanes) {
    if (plane_bytes != 0) return f(std::true_type{});
  }
  f(std::false_type{});
}

}  // namespace tvr::cuda::banded
