// A piece of a block's work: a run of a panel's bands, in one slice or in several.
#pragma once

#include "cuda/families/banded/ring.cuh"

namespace tvr::cuda::banded {

// A filtering thread's place. What follows from it is worked out where it is used: the compiler
// would otherwise keep that in registers, for all forms of the kernel at once.
struct Lane {
  uint32_t thread = fresh(threadIdx.x), warp = thread / kWarp, index = thread % kWarp;
  uint32_t g = index / 4, t = index % 4;  // see product.cuh
};

// For such a value that a loop cannot wait for. The compiler is unable to work it out again.
__device__ __forceinline__ uint32_t kept(uint32_t value) {
  return __shfl_sync(~0u, value, Lane().index);
}

// Where the inputs of an output with this window end. That never falls, and is beyond their first.
__device__ __forceinline__ int32_t end_of_inputs(const Axis& axis, int32_t output, Window window) {
  return max(axis.reached(output), window.first + 1);
}

// A piece along one axis.
struct Extent {
  Window outputs, inputs;
  Window surveyed;  // the outputs, and all others that have a say in `bits`
  int32_t bits;     // of the fraction of a weight
};

// How many times a warp must take some of `outputs`, if 2^shift of its threads share each.
__device__ __forceinline__ int32_t turns_for(Window outputs, int shift) {
  return static_cast<int32_t>(((int64_t{outputs.count} << shift) + kWarp - 1) / kWarp);
}

// 2 to these powers is how many threads share a column, and a row.
struct TeamShifts {
  int32_t x, y;
};

struct alignas(kChunk) Piece {
  BandedTask task;
  Extent x, y;
  Window slices;                    // none, once the block's work is done
  int32_t first_band, first_group;  // where its first slice starts
  int32_t end_group;                // and its last ends
  int32_t leaders;                  // its tiles
  TeamShifts survey_shifts, weights_shifts;

  __device__ __forceinline__ int32_t groups() const { return ceil_div(y.inputs.count, kGroupRows); }
  __device__ __forceinline__ int32_t bands() const { return ceil_div(y.outputs.count, kBandRows); }

  // Counted from the piece's first. Beyond the last tile, the count is not positive.
  __device__ __forceinline__ Window columns_of(int32_t tile) const {
    const int32_t width = task.tile_columns.value;
    return {tile * width, min(width, x.outputs.count - tile * width)};
  }
};

// The start of shared memory.
struct Header {
  Piece pieces[2];
  SlotBarriers piece_barriers[2], group_barriers[kMostSlots];
  const void* entries;  // the lookup, in shared or in global memory; or null
  tvr_dtype dtype;
};
static_assert(sizeof(Header) <= kLookupAt);

__device__ __forceinline__ Header& header() { return *reinterpret_cast<Header*>(dynamic_shared()); }

// A place in shared memory, such as one of the Tables.
__device__ __forceinline__ SharedAddress address_at(int32_t offset) {
  return shared_address(dynamic_shared()) + offset;
}
template <class T>
__device__ __forceinline__ T* table_at(int32_t offset) {
  return reinterpret_cast<T*>(dynamic_shared() + offset);
}

// The first row's entry for 0, if the lookup fits. One row that all channels share is repeated.
template <class Element>
__device__ __forceinline__ Element* shared_lookup() {
  return table_at<Element>(kLookupAt) + kLookupMargin;
}

// One of a piece's slices.
struct Slice {
  int32_t channel, channels;
  int32_t first_band, first_group, end_group;
  const char* src;  // the piece's first input
  char* dst;        // the job's first output

  __device__ __forceinline__ Slice(const Piece& piece, uint32_t index) {
    const BandedTask& task = piece.task;
    const Job& job = task.job;
    const int32_t number = index - piece.slices.first;
    first_band = number == 0 ? piece.first_band : 0;
    first_group = number == 0 ? piece.first_group : 0;
    end_group = number == piece.slices.count - 1 ? piece.end_group : piece.groups();
    channel = task.image_slices.split(index) * task.channels;
    channels = min(task.channels, job.channels - channel);
    src = static_cast<const char*>(job.src.data) + index * job.src.n + channel * job.src.c +
          piece.y.inputs.first * job.src.y + piece.x.inputs.first * task.pixel_bytes();
    dst = static_cast<char*>(job.dst.data) +
          (index * job.dst.n + channel * job.dst.c) * task.element_bytes;
  }

  // Where a row of any group starts in its slot. It keeps its address modulo a chunk, which is the
  // same 16 rows further on. Rows that a warp reads at once get neighbouring lines, which lie in
  // different banks: 0, 1, 4, 5, 8, 9, 12 and 13, and then the others.
  __device__ __forceinline__ uint32_t place_of(const BandedTask& task, uint32_t row) const {
    const uint32_t line = row / 4 * 2 + row % 2 + row / 2 % 2 * 8;
    const uint32_t address = reinterpret_cast<uintptr_t>(src) + row * task.job.src.y;
    return line * task.line_bytes + address % kChunk;
  }
};

}  // namespace tvr::cuda::banded
