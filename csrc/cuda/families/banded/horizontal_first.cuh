// A piece whose horizontal pass is first.
//
// A group takes two products, of which the nth gives lane t rows 4t + 2n and 4t + 2n + 1. Packed to
// bytes they are the vertical pass's operand, so a warp takes its tile through both passes on its
// own. Only if the tile is in parts does the warp that leads it wait for others.
#pragma once

#include "cuda/common/launch.cuh"
#include "cuda/families/banded/horizontal.cuh"
#include "cuda/families/banded/sweep.cuh"

namespace tvr::cuda::banded {

// A warp's part of a tile, with its weights in registers.
template <int kPlanes, int kMostSteps>
struct Part {
  static constexpr bool kSpread = kPlanes == 4;  // see read_pixels()
  uint32_t weights[kLimbs][kMostSteps][2] = {};
  uint32_t offset = 0;  // of the lane's first pixel in a line

  __device__ __forceinline__ void load(const Piece& piece, int32_t tile, int32_t part) {
    const TileWeights table = TileWeights::of(piece, tile);
    const int32_t steps = piece.task.steps, t = Lane().t;
    offset =
        table.offset + (part * steps * kStep + (kSpread ? t : 4 * t)) * piece.task.pixel_bytes();
#pragma unroll
    for (int step = 0; step < kMostSteps; ++step) {
      if (step >= 2 && step >= steps) continue;
      const int32_t word = (part * steps + step) * kStep / 4;
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        Limbs limbs{};
        if constexpr (kSpread) {
#pragma unroll
          for (int i = 0; i < 4; ++i) limbs.push(table.columns[h].at(word + i), t);
        } else {
          limbs = table.columns[h].at(word + t);
        }
#pragma unroll
        for (int limb = 0; limb < kLimbs; ++limb) weights[limb][step][h] = limbs.of[limb];
      }
    }
  }
};

// Where the parts of a tile add up their sums of a group. Two buffers take turns, so that one
// barrier does for each group: between add() and take().
template <int kPlanes>
class PartSums {
 public:
  __device__ __forceinline__ PartSums(const BandedTask& task, int32_t tile)
      : first_(address_at(task.tables.sums) + tile * 2 * kBytes + Lane().index * 4) {}

  // By the warp that leads, as is take().
  __device__ __forceinline__ void open() const {
#pragma unroll 1
    for (int i = 0; i < 2 * kBytes / 4; i += kWarp) buffer()[i] = rounding().half();
  }

  __device__ __forceinline__ void add(int product, const Sums<kPlanes>& sums) const {
#pragma unroll
    for (int i = 0; i < 4 * kPlanes; ++i) {
      add_in_shared(first_ + turn_ + index(product, i) * 4, sums.of[i / 4][i % 4]);
    }
  }

  __device__ __forceinline__ Sums<kPlanes> take(int product) const {
    Sums<kPlanes> sums;
#pragma unroll
    for (int i = 0; i < 4 * kPlanes; ++i) {
      sums.of[i / 4][i % 4] = buffer()[index(product, i)];
      buffer()[index(product, i)] = rounding().half();
    }
    return sums;
  }

  __device__ __forceinline__ void end_turn() { turn_ ^= kBytes; }

 private:
  static constexpr int kBytes = kPlanes * kSumBytes;

  static __device__ __forceinline__ int index(int product, int i) {
    return (product * 4 * kPlanes + i) * kWarp;
  }
  __device__ __forceinline__ int32_t* buffer() const {
    return shared_pointer<int32_t>(first_ + turn_);
  }

  const SharedAddress first_;
  uint32_t turn_ = 0;
};

// Shifts the columns up by two rows, and puts those of `sums` before them.
template <int kPlanes>
__device__ __forceinline__ void push_rows(Columns<kPlanes>& columns, const Sums<kPlanes>& sums) {
#pragma unroll
  for (int i = 0; i < 2 * kPlanes; ++i) {
    const int32_t* const rows = sums.of[i / 2] + i % 2 * 2;
    columns.of[i / 2][i % 2] = rounding().pack(columns.of[i / 2][i % 2], rows[1], rows[0]);
  }
}

// For a warp without a part.
__device__ __forceinline__ void keep_step(const Piece& piece, int32_t warps, Ring& ring) {
  const bool in_parts = piece.task.parts > 1;
  if (in_parts) sync_warps(warps);
#pragma unroll 1
  for (int64_t left =
           int64_t{piece.slices.count - 1} * piece.groups() + piece.end_group - piece.first_group;
       left > 0; --left) {
    ring.wait_until_full();
    ring.release();
    if (in_parts) sync_warps(warps);
  }
}

template <int kPlanes, class Vertical>
__device__ __forceinline__ void filter_horizontal_first(const Piece& piece, int32_t warps,
                                                        Ring& ring) {
  const BandedTask& task = piece.task;
  uint32_t number = Lane().warp;  // neighbouring warps lead, so that each scheduler gets some
  const int32_t tile = task.tiles.split(number);
  const bool leads = uniform(number) == 0;
  if (uniform<int>(number >= static_cast<uint32_t>(task.parts) ||
                   piece.columns_of(tile).count <= 0)) {
    return keep_step(piece, warps, ring);
  }
  constexpr int kForms = form_count(kPlanes, Vertical::kKeepsGroups);
  Part<kPlanes, form_of(kForms - 1).steps> part;
  part.load(piece, tile, number);
  PartSums<kPlanes> part_sums(task, tile);
  if (task.parts > 1) {
    if (leads) part_sums.open();
    sync_warps(warps);
  }

  const int32_t form = uniform(task.form), plane_bytes = uniform(task.plane_bytes);
  const auto with_form = [&](auto f) TVR_INLINED {
    with_layout<kPlanes>(plane_bytes, [&](auto planar) TVR_INLINED {
      with_constant<kForms>(form, [&](auto index) TVR_INLINED { f(planar, index); });
    });
  };
  Destination<kPlanes> destination(piece);
  const auto finish = [&](const BandEntry& band, auto sums)
                          TVR_INLINED { destination.store(band, sums()); };
  for_each_slice(piece, destination, [&](const Slice& slice) TVR_INLINED {
    const uint32_t row = Lane().g / 2 * 4 + Lane().g % 2;
    const uint32_t places[2] = {slice.place_of(task, row) + part.offset,
                                slice.place_of(task, row + 2) + part.offset};
    const auto filter = [&](SharedAddress slot, auto planar, auto index) TVR_INLINED {
      constexpr Form kForm = form_of(index.value);
      Columns<kPlanes> columns{};
#pragma unroll
      for (int n = 1; n >= 0; --n) {
        const Sums<kPlanes> sums = add_steps<kPlanes, kForm.steps, planar.value, part.kSpread>(
            kForm.in_parts ? 0 : rounding().half(), part.weights, slot + places[n], plane_bytes);
        kForm.in_parts ? part_sums.add(n, sums) : push_rows(columns, sums);
      }
      ring.release();
      if constexpr (kForm.in_parts) {
        sync_warps(warps);
#pragma unroll
        for (int n = 1; n >= 0 && leads; --n) push_rows(columns, part_sums.take(n));
        part_sums.end_turn();
      }
      return columns;
    };
    const auto read = [&](SharedAddress slot) TVR_INLINED {
      Columns<kPlanes> columns;
      with_form([&](auto planar, auto index)
                    TVR_INLINED { columns = filter(slot, planar, index); });
      return columns;
    };
    sweep<Vertical>(task, slice, ring, read, leads, true, finish);
  });
}

}  // namespace tvr::cuda::banded
