// Slots of shared memory that some warps fill and others read, in turn.
#pragma once

#include "cuda/common/barriers.cuh"
#include "cuda/families/banded/task.h"

namespace tvr::cuda::banded {

struct SlotBarriers {
  Barrier::State full, empty;
};

// A warp's place in the ring. Every warp goes through every turn.
class Ring {
 public:
  __device__ __forceinline__ Ring(SharedAddress barriers, SharedAddress slots, int32_t count,
                                  int32_t slot_bytes)
      : barriers_(barriers), slots_(slots), count_(count), slot_bytes_(slot_bytes) {}

  // By the whole block, before a __syncthreads(). One warp fills a slot.
  __device__ __forceinline__ void open(int32_t reading_warps) const {
    if (threadIdx.x >= static_cast<uint32_t>(count_)) return;
    full(threadIdx.x).open(1);
    empty(threadIdx.x).open(reading_warps);
  }

  // These wait for the turn's slot, and return its address.
  __device__ __forceinline__ SharedAddress wait_until_empty() const {
    empty(slot_).wait(parity_ ^ 1);
    return slots_ + slot_ * slot_bytes_;
  }
  __device__ __forceinline__ SharedAddress wait_until_full() const {
    full(slot_).wait(parity_);
    return slots_ + slot_ * slot_bytes_;
  }

  // For the warp that fills the slot to arrive at.
  __device__ __forceinline__ Barrier filled() const { return full(slot_); }

  // Ends a reader's turn.
  __device__ __forceinline__ void release() {
    empty(slot_).arrive();
    advance();
  }

  __device__ __forceinline__ void advance() {
    if (++slot_ < count_) return;
    slot_ = 0;
    parity_ ^= 1;
  }

 private:
  __device__ __forceinline__ Barrier full(uint32_t slot) const {
    return {barriers_ + slot * uint32_t{sizeof(SlotBarriers)}};
  }
  __device__ __forceinline__ Barrier empty(uint32_t slot) const {
    return {full(slot).address + uint32_t{sizeof(Barrier::State)}};
  }

  const SharedAddress barriers_, slots_;
  const int32_t count_, slot_bytes_;
  int32_t slot_ = 0;
  uint32_t parity_ = 0;
};

}  // namespace tvr::cuda::banded
