// A filtering warp's way down a piece, in either order of the passes.
#pragma once

#include "cuda/families/banded/store.cuh"
#include "cuda/families/banded/vertical.cuh"

namespace tvr::cuda::banded {

// Calls f(slice) for each of the piece's slices, with `destination` open for it.
template <int kPlanes, class F>
__device__ __forceinline__ void for_each_slice(const Piece& piece,
                                               Destination<kPlanes>& destination, F f) {
#pragma unroll 1
  for (int32_t index = piece.slices.first; index < piece.slices.end(); ++index) {
    const Slice slice(piece, index);
    destination.open(slice);
    f(slice);
  }
}

// As each of a slice's groups arrives, read(slot) releases it and returns its columns. A warp that
// `goes_down` hands those to the vertical pass: see vertical.cuh for `busy` and `finish`.
template <class Vertical, class Read, class Finish>
__device__ __forceinline__ void sweep(const BandedTask& task, const Slice& slice, Ring& ring,
                                      Read read, bool goes_down, bool busy, Finish finish) {
  Vertical vertical;
  const BandEntry* next = table_at<BandEntry>(task.tables.bands) + slice.first_band;
  const int32_t end_group = uniform(slice.end_group);
#pragma unroll 1
  for (int32_t group = uniform(slice.first_group); group < end_group; ++group) {
    const auto columns = read(ring.wait_until_full());
    if (goes_down) vertical.take(group, columns, busy, next, finish);
  }
}

}  // namespace tvr::cuda::banded
