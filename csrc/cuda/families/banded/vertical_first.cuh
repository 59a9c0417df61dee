// A piece whose vertical pass is first.
//
// That pass knows nothing of channels: a warp takes a stretch of a line's bytes, as 16 columns in
// each of 6 planes. Together the warps make a band of the intermediate image in shared memory, and
// then take it through the horizontal pass by tiles. Two such bands take turns, so that one barrier
// does for each.
#pragma once

#include "cuda/families/banded/horizontal.cuh"
#include "cuda/families/banded/sweep.cuh"

namespace tvr::cuda::banded {

inline constexpr int kStretchWords = kStretchPlanes / 2;  // of a lane, in each row

// `places` are those of the lane's bytes in rows 4t to 4t + 3.
__device__ __forceinline__ Columns<kStretchPlanes> read_stretch(SharedAddress slot,
                                                                const uint32_t (&places)[4]) {
  uint32_t rows[4][kStretchWords];
#pragma unroll
  for (int row = 0; row < 4; ++row) read_words(slot + places[row], 0, rows[row]);
  Columns<kStretchPlanes> columns;
#pragma unroll
  for (int word = 0; word < kStretchWords; ++word) {
    uint32_t four[4] = {rows[0][word], rows[1][word], rows[2][word], rows[3][word]};
    transpose_bytes(four);
#pragma unroll
    for (int i = 0; i < 4; ++i) columns.of[2 * word + i / 2][i % 2] = four[i];
  }
  return columns;
}

// `to` is the place of the lane's bytes in line 2t.
__device__ __forceinline__ void write_stretch(SharedAddress to, int32_t line_bytes,
                                              const Sums<kStretchPlanes>& sums) {
#pragma unroll
  for (int i = 0; i < 2; ++i) {
#pragma unroll
    for (int word = 0; word < kStretchWords; ++word) {
      const int32_t *low = sums.of[2 * word], *high = sums.of[2 * word + 1];
      shared_pointer<uint32_t>(to + i * line_bytes)[word] =
          rounding().pack(rounding().pack(0, high[2 + i], high[i]), low[2 + i], low[i]);
    }
  }
}

// The horizontal pass of a tile, whose weights stay in their table. `lines` are 8.
template <int kPlanes>
__device__ __forceinline__ Sums<kPlanes> filter_tile(const BandedTask& task,
                                                     const TileWeights& table,
                                                     SharedAddress lines) {
  const Lane lane;
  const int32_t steps = task.steps, plane_bytes = task.plane_bytes;
  Sums<kPlanes> sums = Sums<kPlanes>::all(rounding().half());
  with_layout<kPlanes>(plane_bytes, [&](auto planar) TVR_INLINED {
    const SharedAddress line = lines + lane.g * task.line_bytes + table.offset;
#pragma unroll 1
    for (int32_t step = 0; step < steps; step += 2) {
      const int32_t word = step * kStep / 4 + lane.t;
      uint32_t weights[kLimbs][2][2];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Limbs limbs = table.columns[i % 2].at(word + i / 2 * kStep / 4);
#pragma unroll
        for (int limb = 0; limb < kLimbs; ++limb) weights[limb][i / 2][i % 2] = limbs.of[limb];
      }
      sums = add_steps<kPlanes, 2, planar.value, false>(
          sums, weights, line + 4 * word * (planar.value ? 1 : kPlanes), plane_bytes);
    }
  });
  return sums;
}

template <int kPlanes, class Vertical>
__device__ __forceinline__ void filter_vertical_first(const Piece& piece, int32_t warps,
                                                      Ring& ring) {
  const BandedTask& task = piece.task;
  const int32_t warp = uniform(Lane().warp);
  const bool has_stretch = uniform<int>(warp < task.stretches);
  const bool has_tile = uniform<int>(piece.columns_of(warp).count > 0);
  const TileWeights table = TileWeights::of(piece, has_tile ? warp : 0);
  sync_warps(warps);  // the intermediate image takes the place of the outputs' entries

  const auto stretch_offset = [&] { return warp * kStretchBytes + Lane().g * 4 * kStretchWords; };
  Destination<kPlanes> destination(piece);
  uint32_t turn = 0;
  const auto finish = [&](const BandEntry& band, auto sums) TVR_INLINED {
    const int32_t line_bytes = task.line_bytes;
    const SharedAddress middle = address_at(task.tables.middle) + turn * line_bytes;
    turn ^= kBandRows;
    if (has_stretch) {
      write_stretch(middle + 2 * Lane().t * line_bytes + stretch_offset(), line_bytes, sums());
    }
    sync_warps(warps);
    if (has_tile) destination.store(band, filter_tile<kPlanes>(task, table, middle));
  };
  for_each_slice(piece, destination, [&](const Slice& slice) TVR_INLINED {
    uint32_t places[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      places[i] = slice.place_of(task, 4 * Lane().t + i) + stretch_offset();
    }
    const auto read = [&](SharedAddress slot) TVR_INLINED {
      const auto columns = has_stretch ? read_stretch(slot, places) : Columns<kStretchPlanes>{};
      ring.release();
      return columns;
    };
    sweep<Vertical>(task, slice, ring, read, true, has_stretch, finish);
  });
}

}  // namespace tvr::cuda::banded
