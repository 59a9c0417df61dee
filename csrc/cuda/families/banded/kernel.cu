// The two fixed-point passes on the integer tensor cores. task.h describes the scheme.
//
// It takes all the registers that 16 warps can have. Shared memory leaves little of the L1 cache,
// so a spill in one of the loops is dear.
#include <algorithm>
#include <span>

#include "cuda/families/banded/copy.cuh"
#include "cuda/families/banded/horizontal_first.cuh"
#include "cuda/families/banded/share.cuh"
#include "cuda/families/banded/tables.cuh"
#include "cuda/families/banded/vertical_first.cuh"

namespace tvr::cuda::banded {

// What the tasks of a launch share.
struct Launch {
  int32_t filters, copiers, ring_at, slots, slot_bytes;
  double ticks_each;  // of a block
  const void* lookup;
  tvr_dtype dtype;
  int32_t copied_rows;  // of the lookup; 0 if it does not fit, or there is none
};

__device__ __forceinline__ void copy_lookup(const Launch& launch) {
  if (threadIdx.x == 0) {
    header().entries = launch.lookup;
    header().dtype = launch.dtype;
  }
  if (launch.copied_rows == 0) return;
  visit_bits(launch.dtype, [&]<class Bits>(Bits) {
    if (threadIdx.x == 0) header().entries = shared_lookup<Bits>();
#pragma unroll 1
    for (int32_t i = threadIdx.x; i < kLookupPitch; i += launch.filters * kWarp) {
      const Bits* const entry =
          static_cast<const Bits*>(launch.lookup) + clamp(i - kLookupMargin, 0, 255);
#pragma unroll
      for (int row = 0; row < kMostPlanes; ++row) {
        table_at<Bits>(kLookupAt)[row * kLookupPitch + i] =
            __ldg(entry + min(row, launch.copied_rows - 1) * 256);
      }
    }
  });
}

// Once the tables are written.
__device__ __forceinline__ void filter_piece(const Piece& piece, int32_t warps, Ring& ring) {
  const BandedTask& task = piece.task;
  with_constant<kMostPlanes + 1, 1>(uniform(task.planes), [&](auto planes) TVR_INLINED {
    constexpr int kPlanes = planes.value;
    if (task.vertical_first()) {
      task.keeps_groups
          ? filter_vertical_first<kPlanes, KeptGroups<kStretchPlanes>>(piece, warps, ring)
          : filter_vertical_first<kPlanes, KeptSums<kStretchPlanes>>(piece, warps, ring);
    } else {
      task.keeps_groups ? filter_horizontal_first<kPlanes, KeptGroups<kPlanes>>(piece, warps, ring)
                        : filter_horizontal_first<kPlanes, KeptSums<kPlanes>>(piece, warps, ring);
    }
  });
}

// Calls prepare() and then work(piece), for each piece of the block. Every warp does.
template <class Prepare, class Do>
__device__ __forceinline__ void for_each_piece(Ring& pieces, Prepare prepare, Do work) {
#pragma unroll 1
  for (;; pieces.release()) {
    prepare();
    Piece& piece = *shared_pointer<Piece>(pieces.wait_until_full());
    if (piece.slices.count == 0) return;
    work(piece);
  }
}

__device__ __forceinline__ void run_block(const AnyTasks& tasks, const Launch& launch) {
  Ring pieces(shared_address(header().piece_barriers), shared_address(header().pieces),
              std::extent_v<decltype(Header::pieces)>, sizeof(Piece));
  Ring groups(shared_address(header().group_barriers), address_at(launch.ring_at), launch.slots,
              launch.slot_bytes);
  pieces.open(launch.filters + launch.copiers);
  groups.open(launch.filters);
  __syncthreads();

  const int32_t copier = uniform(threadIdx.x / kWarp) - launch.filters;
  if (copier < 0) {
    copy_lookup(launch);
    return for_each_piece(
        pieces, [] {},
        [&](Piece& piece) TVR_INLINED {
          TableWriter(piece, launch.filters).write();
          filter_piece(piece, launch.filters, groups);
        });
  }
  // The first of the copying warps finds the pieces, one ahead of the filtering warps.
  Share share(tasks, launch.ticks_each);
  const auto announce = [&] {
    if (copier > 0) return;
    share.next(*shared_pointer<Piece>(pieces.wait_until_empty()));
    pieces.filled().arrive();
  };
  int32_t ahead = copier;
  for_each_piece(pieces, announce,
                 [&](const Piece& piece) TVR_INLINED { copy_piece(piece, groups, ahead); });
}

__global__ void __launch_bounds__(kMostWarps* kWarp, 1)
    banded_kernel(const __grid_constant__ AnyTasks tasks, const __grid_constant__ Launch launch) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();  // the planner never sends work here
#else
  run_block(tasks, launch);
#endif
}

void launch(const Work& work, const Grid& grid) {
  const auto& first = work.host->as<BandedTask>();
  const BlockShape& block = first.block;
  int32_t slot_bytes = 0, ring_end = block.shared_bytes;
  for (const Task& task : std::span(work.host, work.count)) {
    slot_bytes = std::max(slot_bytes, task.as<BandedTask>().slot_bytes());
    ring_end = std::min(ring_end, task.as<BandedTask>().tables.begin);
  }
  const auto blocks = static_cast<uint32_t>(std::min<int64_t>(block.most_blocks, grid.blocks));
  const void* const lookup = work.store.lookup;
  const Launch common{
      .filters = block.filters,
      .copiers = block.copiers,
      .ring_at = block.ring_at,
      .slots = std::min((ring_end - block.ring_at) / slot_bytes, kMostSlots),
      .slot_bytes = slot_bytes,
      .ticks_each = 1.0 * grid.blocks / blocks,
      .lookup = lookup,
      .dtype = work.store.to,
      .copied_rows = lookup != nullptr && first.lookup_fits() ? first.lookup_rows() : 0};
  const Geometry geometry{blocks, (block.filters + block.copiers) * kWarp, block.shared_bytes,
                          work.stream, block.most_shared_bytes};
  start("banded", banded_kernel, geometry, AnyTasks(work), common);
}

}  // namespace tvr::cuda::banded
