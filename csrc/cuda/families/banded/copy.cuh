// How the copying warps bring a piece's groups into the ring.
//
// A line is rounded out to whole chunks, as far as they lie inside the source. Whatever else a slot
// holds only ever meets weights of zero.
#pragma once

#include "cuda/families/banded/piece.cuh"

namespace tvr::cuda::banded {

class GroupCopy {
 public:
  __device__ __forceinline__ GroupCopy(const Piece& piece, const Slice& slice)
      : task_(piece.task), slice_(slice) {
    const auto source = reinterpret_cast<uintptr_t>(task_.job.src.data);
    const bool planar = task_.plane_bytes != 0;
    inner_begin_ = chunk_at(source + kChunk - 1);
    inner_end_ = chunk_at(source + task_.source_bytes);
    lines_ = (planar ? slice.channels : 1) * kGroupRows;
    bytes_ = (piece.x.inputs.count - 1) * task_.job.src.x + (planar ? 1 : slice.channels);
  }

  // Of the piece's rows from `top` on, of which there are `rows`. By a whole warp.
  __device__ __forceinline__ void start(int32_t top, int32_t rows, SharedAddress slot,
                                        Barrier filled) const {
    constexpr int kLanes = kHasBulkCopies ? 1 : 8;  // that share a line
    const int32_t lane = threadIdx.x % kWarp;
    const View& src = task_.job.src;
#pragma unroll 1
    for (int32_t first = 0; first < lines_; first += kWarp / kLanes) {
      const uint32_t line = first + lane / kLanes, row = line % kGroupRows;
      const int32_t plane = line / kGroupRows;
      const bool wanted = static_cast<int32_t>(line) < lines_ && static_cast<int32_t>(row) < rows;
      const uintptr_t from =
          reinterpret_cast<uintptr_t>(slice_.src) + plane * src.c + (top + row) * src.y;
      const SharedAddress to = slot + slice_.place_of(task_, row) + plane * task_.plane_bytes;
      const uintptr_t begin = max(chunk_at(from), inner_begin_);
      const uintptr_t end = min(chunk_at(from + bytes_ + kChunk - 1), inner_end_);
      const int32_t bytes = wanted ? max(static_cast<int32_t>(end - begin), 0) : 0;
      const SharedAddress chunks = to + static_cast<int32_t>(begin - from);
      if constexpr (kHasBulkCopies) {
        filled.copy_in_bulk(chunks, reinterpret_cast<const char*>(begin), bytes);
      } else {
#pragma unroll 4
        for (int32_t at = lane % kLanes * kChunk; at < bytes; at += kLanes * kChunk) {
          copy_async(chunks + at, reinterpret_cast<const char*>(begin + at));
        }
      }
      const bool clipped = begin > from || end < from + bytes_;
      copy_edges(__ballot_sync(~0u, wanted && clipped && lane % kLanes == 0), to, from);
    }
    if constexpr (!kHasBulkCopies) filled.expect_copies();
    filled.arrive();
  }

 private:
  static __device__ __forceinline__ uintptr_t chunk_at(uintptr_t address) {
    return address / kChunk * kChunk;
  }

  // For the line of each of `lanes`: its bytes before the source's first whole chunk, and after its
  // last.
  __device__ __forceinline__ void copy_edges(uint32_t lanes, SharedAddress to,
                                             uintptr_t from) const {
    const int32_t lane = threadIdx.x % kWarp;
    const int32_t at = lane < kChunk ? lane : max(bytes_ - kWarp, 0) + lane;
#pragma unroll 1
    for (; lanes != 0; lanes &= lanes - 1) {
      const int owner = __popc(~lanes & (lanes - 1));
      const uintptr_t byte = __shfl_sync(~0u, from, owner) + at;
      const SharedAddress place = __shfl_sync(~0u, to, owner) + at;
      if (at < bytes_ && (byte < inner_begin_ || byte >= inner_end_)) {
        *shared_pointer<uint8_t>(place) = load_global<uint8_t>(reinterpret_cast<const char*>(byte));
      }
      fence_before_bulk_copies();
    }
  }

  const BandedTask& task_;
  const Slice& slice_;
  uintptr_t inner_begin_, inner_end_;  // the source's whole chunks
  int32_t lines_, bytes_;              // `bytes_` in each
};

// The copying warps take the groups in turn. `ahead` counts those before this warp's next.
__device__ __forceinline__ void copy_piece(const Piece& piece, Ring& groups, int32_t& ahead) {
  const BlockShape& block = piece.task.block;
  const int32_t rows = piece.y.inputs.count;
#pragma unroll 1
  for (int32_t index = piece.slices.first; index < piece.slices.end(); ++index) {
    const Slice slice(piece, index);
    const GroupCopy copy(piece, slice);
#pragma unroll 1
    for (int32_t top = slice.first_group * kGroupRows; top < slice.end_group * kGroupRows;
         top += kGroupRows, groups.advance()) {
      if (ahead-- > 0) continue;
      ahead = block.copiers - 1;
      const SharedAddress slot = groups.wait_until_empty();
      copy.start(top, rows - top, slot, groups.filled());
    }
  }
}

}  // namespace tvr::cuda::banded
