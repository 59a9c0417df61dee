// The second pass: from a warp's ring of packets to results in shared memory. Its weights arrive
// there by background copies, a batch of tiles ahead.
#pragma once

#include "cuda/families/mma/product.cuh"
#include "cuda/families/mma/task.h"

namespace tvr::cuda {

// Starts to copy the fragments of `tiles` to `batch`, or as many of them as it holds.
__device__ __forceinline__ void fetch_fragments(const MmaTask& task, Band tiles,
                                                SharedAddress batch) {
  const int32_t tile_bytes = task.second.slabs * kFragmentsBytes;
  const int32_t bytes = min(task.batch, tiles.end - tiles.begin) * tile_bytes;
  const char* from =
      advanced(reinterpret_cast<const char*>(task.fragments), tiles.begin, tile_bytes);
#pragma unroll 1
  for (int32_t at = fresh(threadIdx.x) * kChunk; at < bytes; at += kMmaThreads * kChunk) {
    copy_async(batch + at, from + at);
  }
}

// `slab` is the address of a slab's fragments, plus this lane's part of their first halves.
__device__ __forceinline__ Fragment read_fragment(SharedAddress slab) {
  const Limbs a = *shared_pointer<Limbs>(slab), b = shared_pointer<Limbs>(slab)[kWarp];
  return {{{a.of[0], a.of[1]}, {a.of[2], a.of[3]}, {b.of[0], b.of[1]}},
          static_cast<int32_t>(b.of[2])};
}

// The packets after which a tile can be made, from its fragments.
__device__ __forceinline__ int32_t ready_after(const Limbs* fragments) {
  return fragments[kWarp].of[3];
}

// A warp's kTiles tiles of the first pass, on their way through the second.
template <int kLimbs, bool kVerticalFirst, int kTiles>
struct SecondPass {
  SharedAddress ring;
  int32_t own_tiles, slabs;
  int32_t row_bytes;  // of the results
  Rounding rounding;

  // What the mth tile has at a place in the ring.
  __device__ __forceinline__ OperandA& packets(uint32_t place, int m) const {
    return *shared_pointer<OperandA>(ring + place + m * kPacketBytes);
  }

  // In the results, a value of the first pass and one of the second are this far from the next.
  __device__ __forceinline__ int32_t first_step() const { return kVerticalFirst ? row_bytes : 1; }
  __device__ __forceinline__ int32_t second_step() const { return kVerticalFirst ? 1 : row_bytes; }

  // Of this thread's first result, after `tiles` others.
  __device__ __forceinline__ uint32_t offset(int32_t tiles) const {
    const uint32_t thread = fresh(threadIdx.x);
    return thread / 4 * 2 * first_step() + (tiles * kSecondTile + thread % 4 * 2) * second_step();
  }

  // Makes one tile of the second pass. `to` is for this thread's first result.
  __device__ __forceinline__ void filter(SharedAddress fragments, SharedAddress to) const {
    constexpr int kAtOnce = kTiles % 2 == 0 ? 2 : 1;
    const Fragment first_slab = read_fragment(fragments);
#pragma unroll
    for (int first = 0; first < kTiles; first += kAtOnce) {
      if (first >= own_tiles) break;
      LimbSums<kLimbs> sums[kAtOnce];
      const auto add_slab = [&](const Fragment& weights) {
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          sums[i].add(packets(weights.place, first + i), weights.limbs);
        }
      };
#pragma unroll
      for (auto& sum : sums) sum.start(rounding);
      add_slab(first_slab);
#pragma unroll 1
      for (int32_t k = 1; k < slabs; ++k) add_slab(read_fragment(fragments + k * kFragmentsBytes));
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int m = first + i;
        store(sums[i].total(), to + m * kMmaWarps * kFirstTile * first_step(),
              i == 0 || m < own_tiles);
      }
    }
  }

  __device__ __forceinline__ void store(Sums sums, SharedAddress to, bool wanted) const {
#pragma unroll
    for (int row = 0; row < 2; ++row) {  // of the image
      const int low = kVerticalFirst ? 2 * row : row, high = low + (kVerticalFirst ? 1 : 2);
      const uint32_t pair = rounding.pack(0, sums.at[high], sums.at[low]);
      if (wanted) *shared_pointer<uint16_t>(to + row * row_bytes) = static_cast<uint16_t>(pair);
    }
  }
};

}  // namespace tvr::cuda
